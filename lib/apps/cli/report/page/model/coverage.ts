// How much of a part of the fleet is known.

import { plural } from '../../../../../base/text.ts';
import { type AuditsRead, auditCoverageOf } from '../../audit-coverage.ts';
import { sumOf } from '../../counts.ts';
import { type Coverage, coverageOf } from '../../coverage.ts';
import { imageOf } from '../../images.ts';
import type { List } from '../facts/facts.ts';
import type { FleetUse } from './fleet.ts';
import { imageAt, type Place } from './part.ts';

const MAX_NAMES = 3;

export function listOf(names: readonly string[]): string {
  const more = names.length - MAX_NAMES;
  return names.slice(0, MAX_NAMES).join(', ') + (more > 0 ? ` and ${more.toLocaleString('en')} more` : '');
}

export function coverageOfPlace({ fleet, clusters, placed, isHere }: Place): Coverage {
  const { namespaces, sections, feeds, waiverProblem } = fleet;
  const groups = Map.groupBy(fleet.groups.filter(isHere), ({ cluster }) => cluster);
  const gaps = Map.groupBy(fleet.auditGaps.filter(isHere), ({ cluster }) => cluster);
  const audits = clusters.map(({ name, audits }): AuditsRead => {
    const own = gaps.get(name) ?? [];
    const objects = audits && !audits.note ? sumOf((groups.get(name) ?? []).map(({ objects }) => objects)) : undefined;
    return {
      name,
      objects,
      current: objects && objects - own.length,
      gaps: own,
      note: audits?.note,
      problems: audits?.problems ?? [],
    };
  });
  return coverageOf({ namespaces, fleetSet: { problem: waiverProblem } }, clusters, {
    images: placed.map((uses) => imageOf(uses, imageAt(fleet, uses[0] as FleetUse))),
    feeds: sections.includes('images') ? feeds : undefined,
    audits: sections.includes('checks') || sections.includes('coverage') ? auditCoverageOf(audits) : undefined,
  });
}

/** Why each list may lack rows. */
export type Doubts = Readonly<Record<List | 'findings' | 'exploited' | 'changes', string | undefined>>;

export function doubtsOf({ fleet, clusters, filters }: Place, { gaps, audits }: Coverage): Doubts {
  const about = (some: readonly { readonly name: string }[], say: (names: string) => string): string | false =>
    some.length > 0 && say(listOf(some.map(({ name }) => name)));
  const unread = (list: List): string | false =>
    clusters.length === 0
      ? `The cluster ${filters.cluster} is not on this page.`
      : about(
          clusters.filter(({ unread }) => unread.includes(list)),
          (names) => `The ${list} of ${names} could not be read.`,
        );
  const joined = (...reasons: (string | false | undefined)[]): string | undefined =>
    reasons.filter(Boolean).join(' ') || undefined;
  const findings = joined(
    unread('containers'),
    gaps.length > 0 && `${plural(gaps.length, 'container has', 'containers have')} no current and complete scan.`,
  );
  const remembered = new Map(fleet.history?.since);
  return {
    findings,
    containers: joined(unread('containers')),
    exploited: joined(!fleet.feeds.status.kev.fetchedAt && 'There is no KEV feed.', findings),
    checks: joined(
      unread('checks'),
      about(
        clusters.filter((each) => each.audits?.note),
        (names) => `There is no audit of ${names}.`,
      ),
      about(
        clusters.filter((each) => each.audits?.problems.length),
        (names) => `Some checks did not run in ${names}.`,
      ),
      !!audits?.gaps.length && `${plural(audits.gaps.length, 'object has', 'objects have')} no current audit.`,
    ),
    exceptions: joined(unread('exceptions')),
    changes: joined(
      unread('containers'),
      about(
        clusters.filter(({ name }) => !remembered.has(name)),
        (names) => `No history of ${names} was read from the index.`,
      ),
    ),
  };
}
