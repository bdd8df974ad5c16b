import { compareText } from '../../../../../base/collections.ts';
import { rankOf } from '../../../../../core/findings/findings.ts';
import { linkOf } from '../../hits.ts';
import { type Cell, ifFilled, type Table } from '../../table.ts';
import { type Tab, tab } from '../model/answer.ts';
import type { Doubts } from '../model/coverage.ts';
import type { Flaw } from '../model/fleet.ts';
import type { Container, Part } from '../model/part.ts';

interface AdvisoryRow {
  /** Vendors rate an advisory differently, and this has the worst of their ratings. */
  readonly worst: Flaw;
  readonly flaws: readonly Flaw[];
  readonly images: number;
  readonly workloads: number;
  readonly clusters: number;
}

/** The open findings by advisory. An exploited one is in the second tab whatever its severity. */
export function advisoryTabs(part: Part, containers: readonly Container[], doubts: Doubts): Tab[] {
  const { findings } = part.fleet;
  const isOpen = new Uint8Array(findings.length);
  for (const judged of new Set(containers.map(({ judged }) => judged)))
    for (const at of judged?.openAt ?? []) isOpen[at] = 1;
  const open = findings.filter(({ at }) => isOpen[at]);

  function tabOf(
    heading: Pick<Table, 'title' | 'description' | 'empty'>,
    flaws: readonly Flaw[],
    doubt: string | undefined,
  ): Tab {
    return tab<AdvisoryRow>({
      title: heading.title,
      count: new Set(flaws.map(({ advisoryAt }) => advisoryAt)).size,
      doubt,
      table: () => ({ ...heading, ...layoutOf(rowsOf(part, containers, flaws), containers) }),
      keyOf: ({ worst }) => worst.vulnerabilityID,
    });
  }
  return [
    tabOf(
      {
        title: 'Advisories',
        description:
          'Each advisory that is not waived. Exploited ones come first, and then the most severe and widespread.',
        empty: 'No advisory to show.',
      },
      open.filter(part.isSevere),
      doubts.findings,
    ),
    tabOf(
      {
        title: 'Exploited',
        description: "Advisories in CISA's catalogue of known exploited vulnerabilities, of any severity.",
        empty: 'No advisory here is known to be exploited.',
      },
      open.filter(({ exploited }) => exploited),
      doubts.exploited,
    ),
  ];
}

function rowsOf({ fleet }: Part, containers: readonly Container[], flaws: readonly Flaw[]): AdvisoryRow[] {
  const advisories = new Int32Array(fleet.findings.length).fill(-1);
  for (const { at, advisoryAt } of flaws) advisories[at] = advisoryAt;
  /** For each advisory, how many groups have it. There are millions of findings, so it marks them instead of keeping sets. */
  function spread(keyOf: (container: Container) => unknown): Int32Array {
    const [counts, marks] = [new Int32Array(fleet.advisories), new Int32Array(fleet.advisories)];
    let mark = 0;
    for (const group of Map.groupBy(containers, keyOf).values()) {
      mark++;
      for (const judged of new Set(group.map(({ judged }) => judged))) {
        for (const at of judged?.openAt ?? []) {
          const advisoryAt = advisories[at] as number;
          if (advisoryAt < 0 || marks[advisoryAt] === mark) continue;
          marks[advisoryAt] = mark;
          (counts[advisoryAt] as number)++;
        }
      }
    }
    return counts;
  }
  const [images, workloads, clusters] = [
    spread(({ use }) => use.imageAt),
    spread(({ use }) => use.workloadAt),
    spread(({ use }) => use.cluster),
  ];
  return Array.from(
    Map.groupBy(flaws, ({ advisoryAt }) => advisoryAt),
    ([at, own]): AdvisoryRow => ({
      worst: own.reduce((a, b) => (rankOf(b.severity) > rankOf(a.severity) ? b : a)),
      flaws: own,
      images: images[at] as number,
      workloads: workloads[at] as number,
      clusters: clusters[at] as number,
    }),
  ).sort(
    (a, b) =>
      Number(!!b.worst.exploited) - Number(!!a.worst.exploited) ||
      rankOf(b.worst.severity) - rankOf(a.worst.severity) ||
      b.workloads - a.workloads ||
      compareText(a.worst.vulnerabilityID, b.worst.vulnerabilityID),
  );
}

function layoutOf(
  rows: readonly AdvisoryRow[],
  containers: readonly Container[],
): Pick<Table<AdvisoryRow>, 'rows' | 'columns' | 'details'> {
  const distinct = (values: readonly (string | undefined)[]): string =>
    [...new Set(values)].filter(Boolean).sort().join(', ');
  const fix = ({ flaws }: AdvisoryRow): string =>
    flaws.every(({ fixedVersion }) => fixedVersion)
      ? 'yes'
      : flaws.some(({ fixedVersion }) => fixedVersion)
        ? 'in part'
        : 'not yet';
  function places({ flaws }: AdvisoryRow): Cell[][] {
    const own = new Set(flaws);
    return containers.flatMap(({ use, judged }) =>
      (judged?.open ?? [])
        .filter((flaw) => own.has(flaw))
        .map((flaw) => [
          use.cluster,
          use.namespace,
          `${use.kind}/${use.workload}`,
          use.owner,
          use.image,
          flaw.pkgName,
          flaw.installedVersion,
          flaw.fixedVersion ?? 'no fix yet',
          flaw.pkgPath,
        ]),
    );
  }
  return {
    rows,
    columns: [
      {
        title: 'Advisory',
        value: ({ worst }) => worst.vulnerabilityID,
        kind: 'link',
        url: ({ worst }) => linkOf({ id: worst.vulnerabilityID, url: worst.primaryURL }).url,
      },
      { title: 'Severity', value: ({ worst }) => worst.severity, kind: 'severity' },
      { title: 'Packages', value: ({ flaws }) => distinct(flaws.map(({ pkgName }) => pkgName)) },
      { title: 'Has a fix', value: fix },
      { title: 'Workloads', value: (row) => row.workloads, kind: 'number' },
      { title: 'Images', value: (row) => row.images, kind: 'number' },
      { title: 'Clusters', value: (row) => row.clusters, kind: 'number' },
      ifFilled(rows, { title: 'Exploited', value: ({ worst }) => worst.exploited && 'yes' }),
      ifFilled(rows, { title: 'EPSS', value: ({ worst }) => worst.epss, kind: 'number' }),
      { title: 'Title', value: ({ worst }) => worst.title, kind: 'reason' },
    ],
    details: [
      {
        title: 'Where it is',
        columns: ['Cluster', 'Namespace', 'Workload', 'Owner', 'Image', 'Package', 'Version', 'Fixed in', 'File'],
        rows: places,
      },
    ],
  };
}
