// The part of the fleet that the filters leave.

import type { Severity } from '../../../../../core/findings/findings.ts';
import { levelsFrom } from '../../counts.ts';
import type { SecretMatch } from '../../secrets.ts';
import type { ClusterFacts, FailureFacts } from '../facts/facts.ts';
import { type Filters, floorOf, type Placed, placeMatcher } from './filters.ts';
import { type Fleet, type FleetImage, type FleetUse, type Judgement, only } from './fleet.ts';
import { hasFailure, hasSecret, type Search } from './search.ts';

export interface Container {
  readonly use: FleetUse;
  /** The findings that the search leaves. Absent without a result. */
  readonly judged: Judgement | undefined;
}

/** What the filters for cluster, namespace and owner leave. Coverage is of this, since it tells what a search may miss. */
export interface Place {
  readonly fleet: Fleet;
  readonly filters: Filters;
  readonly isHere: (row: Placed) => boolean;
  readonly clusters: readonly ClusterFacts[];
  /** By image. */
  readonly placed: readonly (readonly FleetUse[])[];
}

export function placeOf(fleet: Fleet, filters: Filters): Place {
  const isHere = placeMatcher(filters);
  return {
    ...{ fleet, filters, isHere },
    clusters: fleet.clusters.filter(({ name }) => !filters.cluster || name === filters.cluster),
    placed: fleet.images.map(({ uses }) => uses.filter(isHere)).filter(({ length }) => length > 0),
  };
}

export interface Part extends Place {
  readonly minSeverity: Severity;
  readonly levels: readonly Severity[];
  readonly search: Search | undefined;
  readonly isSevere: (row: { readonly severity: Severity }) => boolean;
  /** By image, the containers that the search leaves. These and the failures are of any severity. */
  readonly found: readonly (readonly Container[])[];
  readonly failures: readonly FailureFacts[];
  readonly secrets: readonly SecretMatch[];
}

export function partOf(place: Place, filters: Filters, search: Search | undefined): Part {
  const { fleet, isHere, placed } = place;
  const minSeverity = floorOf(filters, fleet.minSeverity);
  const levels = levelsFrom(minSeverity);
  const whole = (uses: readonly FleetUse[]): Container[] => uses.map((use) => ({ use, judged: use.judged }));
  const hasImages = fleet.sections.includes('images');
  return {
    ...{ ...place, filters, minSeverity, levels, search },
    isSevere: ({ severity }) => levels.includes(severity),
    found: (hasImages ? placed : [])
      .map((uses) => (search ? searched(fleet, uses, search) : whole(uses)))
      .filter(({ length }) => length > 0),
    failures: fleet.failures.filter((row) => isHere(row) && (!search || hasFailure(search, row))),
    secrets: (hasImages ? fleet.secrets : []).filter((row) => isHere(row) && (!search || hasSecret(search, row))),
  };
}

export const imageAt = ({ images }: Fleet, use: FleetUse): FleetImage => images[use.imageAt] as FleetImage;

/** A container that the search names keeps all its findings. */
function searched(fleet: Fleet, uses: readonly FleetUse[], { all, findings, packages, ofUse }: Search): Container[] {
  const listed = imageAt(fleet, uses[0] as FleetUse).packages ?? [];
  let last: { whole: Container['judged']; met: number; judged: Container['judged']; isFound: boolean } | undefined;
  return uses.flatMap((use) => {
    const [met, whole] = [ofUse(use), use.judged];
    if (met === all) return { use, judged: whole };
    if (!last || last.whole !== whole || last.met !== met) {
      const judged = whole && only(fleet, whole, (at) => ((findings[at] as number) | met) === all);
      const isFound =
        !!(judged?.open.length || judged?.waived.length) ||
        listed.some((at) => ((packages[at] as number) | met) === all);
      last = { whole, met, judged, isFound };
    }
    return last.isFound ? { use, judged: last.judged } : [];
  });
}

/** A container that may hide something is never filtered away by severity. */
export function isShown({ fleet, minSeverity, levels, isSevere }: Part, { use, judged }: Container): boolean {
  if (minSeverity === 'UNKNOWN' || use.state !== 'scanned' || !judged) return true;
  const { all } = fleet.tallyOf(judged.open);
  return levels.some((level) => all[level] > 0) || judged.waived.some(({ finding }) => isSevere(finding));
}
