import { compareText } from '../../../base/collections.ts';
import type { Severity } from '../../../core/findings/findings.ts';
import { type ExceptionRow, OVERDUE } from '../../../core/findings/inventory-rows.ts';
import { sumOf } from './counts.ts';
import { ageOf } from './coverage.ts';
import { CRITICAL_WEIGHT, type RankedImage } from './ranking.ts';
import { type Column, ifFilled, type Table, table, titleCase } from './table.ts';

export function imageTable(images: readonly RankedImage[], levels: readonly Severity[]): Table {
  const count = (title: string, value: (image: RankedImage) => number | undefined): Column<RankedImage> => ({
    title,
    value,
    kind: 'number',
  });
  const clustersOf = ({ uses }: RankedImage): string[] => [...new Set(uses.map(({ cluster }) => cluster))];
  const urgent = levels.slice(0, 2);
  return table<RankedImage>({
    title: 'Images',
    description: `Priority is (${CRITICAL_WEIGHT} × fixable critical + fixable high) × workloads.${images.some(({ exploited }) => exploited?.length) ? ' Images with an exploited advisory come first.' : ''}`,
    empty: 'No image to show.',
    rows: images,
    columns: [
      { title: 'Image', value: (image) => image.image, kind: 'name' },
      { title: 'Digest', value: (image) => image.digest, kind: 'digest' },
      { title: 'Platform', value: (image) => image.platform, only: ['table', 'csv'] },
      { title: 'State', value: (image) => image.state, kind: 'state' },
      count('Priority', (image) => image.priority),
      ...urgent.map((level) => count(`Fixable ${level.toLowerCase()}`, (image) => image.fixable?.[level])),
      ...levels.map((level) => ({
        ...count(titleCase(level), (image) => image.findings?.[level]),
        only: urgent.includes(level)
          ? undefined
          : level === 'UNKNOWN'
            ? (['csv'] as const)
            : (['csv', 'html'] as const),
      })),
      count('Workloads', (image) => image.workloads),
      count('Clusters', (image) => image.clusters),
      { title: 'Pods', value: (image) => image.pods, only: ['csv'] },
      { title: 'In clusters', value: (image) => clustersOf(image).join(' '), only: ['csv'] },
      { title: 'Scanned at', value: (image) => image.scannedAt, only: ['csv'] },
      { title: 'Why', value: (image) => image.reason, only: ['csv'] },
      { title: 'OS', value: systemOf, only: ['csv'] },
      { title: 'Upgrade first', value: (image) => describeFixes(image), only: ['csv'] },
      ifFilled(
        images,
        count('Exploited', (image) => image.exploited?.length),
      ),
      ifFilled(images, { title: 'EPSS', value: (image) => image.epss }),
      ifFilled(
        images,
        count('Waived', ({ waived }) => waived && sumOf(Object.values(waived))),
      ),
      ifFilled(images, { title: 'Owners', value: (image) => image.owners.join(' '), kind: 'list' }),
    ],
  });
}

export function systemOf({ os }: RankedImage): string | undefined {
  return os && `${os.family} ${os.name}${os.eosl ? ', past its end of life' : ''}`;
}

/** Such as "libtide to 1.1.0-r0, kelp-zip to 0.9.5-r0". */
export function describeFixes({ fixFirst }: RankedImage): string {
  return fixFirst.map((fix) => `${fix.package} to ${fix.fixedVersion}`).join(', ');
}

export interface FleetException extends ExceptionRow {
  readonly cluster: string;
}

export function timeLeft({ expiresAt }: { readonly expiresAt?: string | undefined }, now: number): string | undefined {
  const end = Date.parse(expiresAt ?? '');
  return end > now ? ageOf(new Date(now).toISOString(), end) : undefined;
}

export function exceptionTable(exceptions: readonly FleetException[], now: number): Table {
  const expiry = ({ expiresAt, state }: FleetException): string =>
    expiresAt ?? (state === 'Invalid' ? 'unknown' : 'never');
  return table<FleetException>({
    title: 'Exceptions',
    description: 'Policy exceptions, soonest expiry first. Those that have ended come last.',
    empty: 'No exception was found.',
    rows: exceptions,
    columns: [
      { title: 'Cluster', value: (row) => row.cluster },
      { title: 'Kind', value: (row) => row.kind, only: ['csv'] },
      { title: 'Exception', value: ({ namespace, name }) => (namespace ? `${namespace}/${name}` : name), kind: 'name' },
      { title: 'State', value: ({ state }) => (state === OVERDUE ? 'overdue, still in force' : state), kind: 'state' },
      { title: 'Expires', value: expiry },
      { title: 'Time left', value: (row) => timeLeft(row, now), only: ['table', 'html'] },
      { title: 'Policies', value: (row) => row.policies },
      { title: 'Targets', value: (row) => row.targets, only: ['csv', 'html'] },
      { title: 'Reason', value: (row) => row.reason },
    ],
  });
}

/** Those that are overdue or in force come first, by their expiry. Those that have ended follow, the latest first. */
export function byExpiry(a: FleetException, b: FleetException): number {
  const [hasEnded, otherHasEnded] = [a.state === 'Expired', b.state === 'Expired'];
  const place = ({ cluster, namespace, name }: FleetException): string => `${cluster} ${namespace} ${name}`;
  return (
    Number(hasEnded) - Number(otherHasEnded) ||
    (hasEnded ? -1 : 1) * compareText(a.expiresAt ?? 'never', b.expiresAt ?? 'never') ||
    compareText(place(a), place(b))
  );
}
