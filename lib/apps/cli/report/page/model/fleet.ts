// The page's facts, unpacked.

import { remember } from '../../../../../base/collections.ts';
import type { Feeds } from '../../../../../core/feeds/exploitation.ts';
import type { Severity, Waived } from '../../../../../core/findings/findings.ts';
import type { Judged } from '../../../../../core/waivers/waivers.ts';
import { workloadKey } from '../../images.ts';
import { type TallyOf, tallier } from '../../tally.ts';
import type { FactRows, Facts, FindingFacts, ImageFacts, UseFacts } from '../facts/facts.ts';
import { Dictionary, fromSteps, unpack } from '../packed.ts';

export interface Flaw extends FindingFacts {
  /** Its place among the fleet's findings, and its advisory's among the advisories. */
  readonly at: number;
  readonly advisoryAt: number;
}

export interface Judgement extends Judged<Flaw> {
  /** The places of the open ones among the fleet's findings. A million numbers are read much faster than objects. */
  readonly openAt: readonly number[];
}

export interface FleetImage extends Pick<ImageFacts, 'scannedAt' | 'databaseBuiltAt' | 'os' | 'caveats'> {
  /** Places among the fleet's packages. Absent without an SBOM. */
  readonly packages: readonly number[] | undefined;
  readonly uses: readonly FleetUse[];
}

export interface FleetUse extends UseFacts {
  /** Its place among the fleet's uses, and its workload's among the workloads. */
  readonly at: number;
  readonly workloadAt: number;
  /** Absent without a result. */
  readonly judged: Judgement | undefined;
}

type Lists = { readonly [Name in Exclude<keyof FactRows, 'findings' | 'images' | 'uses'>]: readonly FactRows[Name][] };

export interface Fleet extends Omit<Facts, 'rows' | 'feeds'>, Lists {
  readonly now: number;
  readonly minSeverity: Severity;
  readonly feeds: Feeds;
  readonly tallyOf: TallyOf;
  readonly findings: readonly Flaw[];
  readonly advisories: number;
  readonly images: readonly FleetImage[];
  readonly uses: readonly FleetUse[];
}

export function unpackFleet({ rows, ...facts }: Facts, now: number, minSeverity: Severity): Fleet {
  const [advisories, workloads] = [new Dictionary<string>(), new Dictionary<string>()];
  const findings = unpack(rows.findings).map(
    (finding, at): Flaw => Object.assign(finding, { at, advisoryAt: advisories.placeOf(finding.vulnerabilityID) }),
  );
  const images = unpack(rows.images).map(({ findings: steps, packages, ...image }) => ({
    ...image,
    packages: packages && fromSteps(packages),
    judge: steps && judgeOf(fromSteps(steps), findings, facts.waivers),
    uses: [] as FleetUse[],
  }));
  const uses = unpack(rows.uses).map((row, at): FleetUse => {
    const image = images[row.imageAt] as (typeof images)[number];
    const use = Object.assign(row, {
      at,
      workloadAt: workloads.placeOf(workloadKey(row)),
      judged: image.judge?.(row.waived),
    });
    image.uses.push(use);
    return use;
  });
  const feeds: Feeds = {
    status: facts.feeds ?? { kev: {}, epss: {} },
    of: (finding) => ({ exploited: (finding as Flaw).exploited, epss: (finding as Flaw).epss }),
  };
  return {
    ...{ ...facts, now, minSeverity, feeds, findings, images, uses },
    tallyOf: tallier(feeds),
    advisories: advisories.values.length,
    packages: unpack(rows.packages),
    secrets: unpack(rows.secrets),
    failures: unpack(rows.failures),
    groups: unpack(rows.groups),
    auditGaps: unpack(rows.auditGaps),
    exceptions: unpack(rows.exceptions),
    changes: unpack(rows.changes),
    trend: unpack(rows.trend),
  };
}

/** Places where the same findings are waived share one judgement. */
function judgeOf(
  places: readonly number[],
  findings: readonly Flaw[],
  waivers: readonly Waived[],
): (waived: UseFacts['waived']) => Judgement {
  const known = new Map<UseFacts['waived'], Judgement>();
  const flawAt = (place: number | undefined): Flaw => findings[place as number] as Flaw;
  return (waived) =>
    remember(known, waived, () => {
      const byPlace = new Map(waived);
      const openAt = waived ? places.filter((_, at) => !byPlace.has(at)) : places;
      return {
        openAt,
        open: openAt.map(flawAt),
        // The page holds what each waiver says, and not the rules by which it matches.
        waived: Array.from(byPlace, ([at, waiver]) => ({
          at,
          finding: flawAt(places[at]),
          waiver: waivers[waiver] as Waived,
          by: [],
        })),
      };
    });
}

/** `isWanted` gets a finding's place in the fleet. */
export function only(
  { findings }: Fleet,
  { openAt: all, waived }: Judgement,
  isWanted: (at: number) => boolean,
): Judgement {
  const openAt: number[] = [];
  for (const at of all) if (isWanted(at)) openAt.push(at);
  return {
    openAt,
    open: openAt.map((at) => findings[at] as Flaw),
    waived: waived.filter(({ finding }) => isWanted(finding.at)),
  };
}
