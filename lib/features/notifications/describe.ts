// A message in words. They hold text from clusters, which each receiver's format must keep as text.
import { clip, plural } from '../../base/text.ts';
import { SEVERITIES } from '../../core/findings/findings.ts';
import type { ExpiringNotice, FindingNotice, Headline, Message, SummaryNotice } from './notice.ts';

export interface Words {
  readonly headline: string;
  readonly paragraphs: readonly string[];
}

const MAX_LINES = 15;

/** A line break in a name must not start a line that seems to be ours. */
const line = (text: string): string => clip(text.replace(/[\p{Cc}\p{Zl}\p{Zp}\p{Bidi_Control}]+/gu, ' '), 300);

function list(lines: readonly string[], total: number = lines.length): string {
  const shown = lines.slice(0, MAX_LINES);
  const more = total > shown.length ? [`and ${(total - shown.length).toLocaleString('en')} more`] : [];
  return [...shown.map(line), ...more].join('\n');
}

const headlineOf = ({ advisory, severity, workloadCount, change }: Headline): string =>
  `${advisory} (${severity})${change ? ` ${change}` : ''} in ${plural(workloadCount, 'workload')}`;

function ofFinding(notice: FindingNotice): Words {
  const { advisory, severity, exploited, change, causes, title, waiver, packages, workloads, workloadCount, clusters } =
    notice;
  const rating = exploited ? `${severity}, known to be exploited` : severity;
  const where = `${plural(workloadCount, notice.isFollowUp ? 'more workload' : 'workload')} in ${plural(clusters.length, 'cluster')}`;
  const fixes = packages.map(
    ({ name, version, fixedVersion }) =>
      `${name} ${version}: ${fixedVersion ? `fixed in ${fixedVersion}` : 'no fix yet'}`,
  );
  const places = workloads.map(
    ({ cluster, namespace, kind, name, owner }) =>
      `${cluster}: ${kind} ${namespace ? `${namespace}/` : ''}${name}${owner ? ` (${owner})` : ''}`,
  );
  return {
    headline: line(`${advisory} (${rating}) ${change} in ${where}`),
    paragraphs: [
      list(
        [title, `Why: ${causes.join(', ')}`, waiver && `Waived: ${waiver}`].filter((each) => typeof each === 'string'),
      ),
      list(fixes),
      list(places, workloadCount),
      workloadCount > MAX_LINES ? line(`Clusters: ${clusters.join(', ')}`) : '',
    ],
  };
}

function ofSummary({ clusters, findings, workloadCount, worst, unread }: SummaryNotice): Words {
  const counts = SEVERITIES.toReversed().flatMap((level) => (findings[level] ? `${findings[level]} ${level}` : []));
  const total = Object.values(findings).reduce((sum, count) => sum + count, 0);
  return {
    headline: `Now watching ${plural(clusters.length, 'cluster')}: ${plural(total, 'open finding')} in ${plural(workloadCount, 'workload')}`,
    paragraphs: [
      list(
        [
          `Clusters: ${clusters.join(', ')}`,
          counts.join(', '),
          unread.length > 0 ? `Not read whole: ${unread.join(', ')}` : '',
        ].filter(Boolean),
      ),
      list(worst.map(headlineOf)),
      'This counts only what has a scan or an audit. `ashore report` shows all of it, and what is not covered.',
    ],
  };
}

function ofExpiring({ items, count }: ExpiringNotice): Words {
  const lines = items.map(
    ({ cluster = 'the fleet', name, expiresAt, covers, reason }) =>
      `${cluster}: ${name} expires at ${expiresAt}. It covers ${clip(covers, 80)}${reason ? `: ${reason}` : ''}`,
  );
  return {
    headline: `${count === 1 ? 'A waiver or exception expires' : `${count} waivers or exceptions expire`} within a week`,
    paragraphs: [list(lines, count)],
  };
}

export function describe({ notice, isTest }: Message): Words {
  const { headline, paragraphs } =
    notice.kind === 'finding'
      ? ofFinding(notice)
      : notice.kind === 'summary'
        ? ofSummary(notice)
        : notice.kind === 'expiring'
          ? ofExpiring(notice)
          : {
              headline: plural(notice.count, 'more change'),
              paragraphs: [list(notice.worst.map(headlineOf), notice.count), '`ashore changes` lists them all.'],
            };
  return { headline: isTest ? `Test: ${headline}` : headline, paragraphs: paragraphs.filter(Boolean) };
}
