import { compareText, remember } from '../../../../../base/collections.ts';
import type { Severity, Waived } from '../../../../../core/findings/findings.ts';
import { worstOf } from '../../counts.ts';
import { linkOf } from '../../hits.ts';
import type { Use } from '../../images.ts';
import { timeLeft } from '../../report-tables.ts';
import { type Tab, tab } from '../model/answer.ts';
import { listOf } from '../model/coverage.ts';
import type { Placed } from '../model/filters.ts';
import type { Container, Part } from '../model/part.ts';

/** One thing that a waiver sets aside in one place. */
interface SetAside {
  readonly waiver: Waived;
  readonly id: string;
  readonly severity: Severity;
  /** A package, a check's title or a file. */
  readonly subject: string | undefined;
  readonly place: Pick<Use, 'cluster' | 'kind' | 'workload' | 'owner'> & Placed;
}

type WaiverRow = readonly [SetAside, ...SetAside[]];

export function waiversTab(part: Part, containers: readonly Container[], doubt: string | undefined): Tab {
  const all: SetAside[] = [
    ...containers.flatMap(({ use, judged }) =>
      (judged?.waived ?? []).map(({ waiver, finding }) => ({
        waiver,
        id: finding.vulnerabilityID,
        severity: finding.severity,
        subject: finding.pkgName,
        place: use,
      })),
    ),
    ...part.failures.flatMap(({ waiver, id, severity, title, cluster, namespace, kind, name, owner }) =>
      waiver
        ? { waiver, id, severity, subject: title, place: { cluster, namespace, kind, workload: name, owner } }
        : [],
    ),
    ...part.secrets.flatMap((row) =>
      row.waiver ? { waiver: row.waiver, id: row.ruleID, severity: row.severity, subject: row.path, place: row } : [],
    ),
  ];
  const keys = new Map<Waived, string>();
  const keyOf = ({ waiver }: SetAside): string =>
    remember(keys, waiver, () => JSON.stringify([waiver.source, waiver.reason, waiver.expiresAt]));
  const rows = [...Map.groupBy(all.filter(part.isSevere), keyOf).values()] as unknown as WaiverRow[];
  const expiry = ([{ waiver }]: WaiverRow): string => waiver.expiresAt?.replace('T00:00:00Z', '') ?? 'never';
  return tab<WaiverRow>({
    title: 'Waivers',
    count: rows.length,
    doubt,
    keyOf: ([first]) => keyOf(first),
    table: () => ({
      title: 'Waivers',
      description: 'The waivers that set something aside here, soonest expiry first.',
      empty: 'Nothing is waived.',
      rows: rows.sort((a, b) => compareText(expiry(a), expiry(b))),
      columns: [
        { title: 'Waives', value: (row) => listOf([...new Set(row.map(({ id }) => id))].sort()), kind: 'reason' },
        { title: 'Severity', value: (row) => worstOf(row.map(({ severity }) => severity)), kind: 'severity' },
        { title: 'Reason', value: ([{ waiver }]) => waiver.reason, kind: 'reason' },
        { title: 'Expires', value: expiry },
        { title: 'Time left', value: ([{ waiver }]) => timeLeft(waiver, part.fleet.now), only: ['html'] },
        { title: 'Findings', value: ({ length }) => length, kind: 'number' },
        { title: 'Source', value: ([{ waiver }]) => waiver.source },
      ],
      details: [
        {
          title: 'What it sets aside',
          columns: ['Id', 'Severity', 'In', 'Cluster', 'Namespace', 'Object', 'Owner'],
          rows: (row) =>
            row.map(({ id, severity, subject, place }) => [
              linkOf({ id, url: undefined }),
              severity,
              subject,
              place.cluster,
              place.namespace,
              `${place.kind}/${place.workload}`,
              place.owner,
            ]),
        },
      ],
    }),
  });
}
