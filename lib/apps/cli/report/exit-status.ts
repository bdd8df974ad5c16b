import { plural } from '../../../base/text.ts';
import { rankOf } from '../../../core/findings/findings.ts';
import { whyNoCatalogue } from './feeds.ts';
import type { Gate } from './options.ts';
import type { Presentation } from './presentation.ts';

export interface ExitStatus {
  readonly exitCode: 1 | 2 | 3;
  readonly message: string;
}

interface Doubts {
  /** A sentence about what the command could not judge, besides the coverage. */
  readonly alsoUnseen?: string | undefined;
  readonly maxFeedAgeMs?: number | undefined;
}

/** Why the command fails, if it does. */
export function exitStatusOf(
  { worst, exploited, coverage, generatedAt }: Presentation['data'],
  gate: Gate | undefined,
  { alsoUnseen, maxFeedAgeMs = Infinity }: Doubts = {},
): ExitStatus | undefined {
  if (coverage.clusters.every(({ state, source }) => state === 'unreachable' && source === 'live'))
    return { exitCode: 1, message: 'no cluster could be read' };
  if (gate?.severity && worst && rankOf(worst) >= rankOf(gate.severity))
    return { exitCode: 2, message: `failing, since the worst severity found is ${worst}` };
  if (gate?.exploited && exploited)
    return {
      exitCode: 2,
      message: `failing, since ${plural(exploited, 'advisory is', 'advisories are')} known to be exploited`,
    };
  if (coverage.waiverProblem) return { exitCode: 1, message: coverage.waiverProblem };
  if (!gate) return undefined;

  const sought = [gate.severity && `at ${gate.severity} or above`, gate.exploited && 'known to be exploited'];
  const nothing = `nothing ${sought.filter(Boolean).join(', or ')} was found, but`;
  const noCatalogue = coverage.feeds
    ? whyNoCatalogue(coverage.feeds, Date.parse(generatedAt), maxFeedAgeMs)
    : 'only advisories can be, and this answer has none';
  const unseen = (gate.exploited && noCatalogue) || alsoUnseen;
  if (unseen) return { exitCode: 3, message: `${nothing} ${unseen}` };
  const remedy = 'To leave something out on purpose, use --cluster, --namespace or --exclude-namespace';
  return coverage.isComplete ? undefined : { exitCode: 3, message: `${nothing} coverage is incomplete. ${remedy}` };
}
