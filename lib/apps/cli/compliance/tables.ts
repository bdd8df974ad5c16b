import { rankOf } from '../../../core/findings/findings.ts';
import { waiverColumn } from '../report/found-tables.ts';
import { type Column, ifFilled, type Table, table } from '../report/table.ts';
import type { ControlInCluster, FailingObject, FleetCompliance, FleetControl, Status, Tally } from './fleet.ts';

function tallyColumns<Row>(tallyOf: (row: Row) => Tally | undefined): Column<Row>[] {
  return [
    { title: 'Passed', value: (row) => tallyOf(row)?.passed, kind: 'number' },
    { title: 'Failed', value: (row) => tallyOf(row)?.failed, kind: 'number' },
    { title: 'Not assessed', value: (row) => tallyOf(row)?.notAssessed, kind: 'number' },
  ];
}

/** Three zeros would read as "nothing is wrong", where nothing was looked at. */
const ifAny = (objects: Tally): Tally | undefined => (Object.values(objects).some(Boolean) ? objects : undefined);

export function controlTable(controls: readonly FleetControl[]): Table {
  const clustersWith = ({ clusters }: FleetControl, wanted: Status): number =>
    clusters.filter(({ status }) => status === wanted).length;
  return table<FleetControl>({
    title: 'Controls',
    description: 'Passed, failed and not assessed count objects, in the whole fleet.',
    empty: 'No control is that severe.',
    rows: controls,
    columns: [
      { title: 'Control', value: ({ id }) => id },
      { title: 'Name', value: ({ name }) => name },
      { title: 'Severity', value: ({ severity }) => severity, kind: 'severity' },
      { title: 'State', value: ({ status }) => status, kind: 'state' },
      ...tallyColumns<FleetControl>(({ objects }) => ifAny(objects)),
      { title: 'Clusters passed', value: (row) => `${clustersWith(row, 'passed')} of ${row.clusters.length}` },
      ifFilled(controls, { title: 'Waived', value: ({ waived }) => waived.length, kind: 'number' }),
    ],
    facets: ({ clusters, severity }) => ({ clusters: clusters.map(({ name }) => name), severity }),
    details: [
      {
        title: 'About',
        columns: ['Description', 'Checks'],
        rows: ({ description, checks }) => [[description, checks.join(', ') || undefined]],
      },
      {
        title: 'By cluster',
        columns: ['Cluster', 'State', 'Passed', 'Failed', 'Not assessed', 'Why not assessed'],
        rows: ({ clusters }) =>
          clusters.map(({ name, status, objects, reasons }) => {
            const { passed, failed, notAssessed } = ifAny(objects) ?? {};
            return [name, status, passed, failed, notAssessed, reasons.join(' ') || undefined];
          }),
      },
    ],
  });
}

interface FailureRow {
  readonly control: FleetControl;
  readonly failure: FailingObject;
}

const objectName = ({ kind, name }: FailingObject): string => `${kind}/${name}`;

export function failureTable(controls: readonly FleetControl[]): Table {
  return table<FailureRow>({
    title: 'Failing objects',
    description: 'Each object that fails a control, and its fix. The most severe controls come first.',
    empty: 'No object that was assessed fails a control.',
    rows: controls
      .toSorted((a, b) => rankOf(b.severity) - rankOf(a.severity))
      .flatMap((control) => control.failures.map((failure) => ({ control, failure }))),
    columns: [
      { title: 'Control', value: ({ control }) => control.id },
      { title: 'Cluster', value: ({ failure }) => failure.cluster },
      { title: 'Namespace', value: ({ failure }) => failure.namespace },
      { title: 'Object', value: ({ failure }) => objectName(failure), kind: 'name' },
      { title: 'Check', value: ({ failure }) => failure.checkID },
      { title: 'Finding', value: ({ failure }) => failure.messages.join(' '), kind: 'reason', only: ['html'] },
      { title: 'Fix', value: ({ failure }) => failure.fix, kind: 'reason' },
    ],
    facets: ({ control, failure }) => ({
      clusters: [failure.cluster],
      namespace: failure.namespace ?? '',
      severity: control.severity,
    }),
  });
}

export function waivedTable(controls: readonly FleetControl[]): Table {
  const rows = controls.flatMap((control) => control.waived.map((failure) => ({ ...failure, control })));
  return table<(typeof rows)[number]>({
    title: 'Waived',
    description: 'Each object that would fail a control but for a waiver.',
    empty: 'Nothing is waived.',
    rows,
    columns: [
      { title: 'Control', value: ({ control }) => control.id },
      { title: 'Cluster', value: ({ cluster }) => cluster },
      { title: 'Namespace', value: ({ namespace }) => namespace },
      { title: 'Object', value: objectName, kind: 'name' },
      { title: 'Check', value: ({ checkID }) => checkID },
      waiverColumn(rows),
    ],
    facets: ({ control, cluster, namespace = '' }) => ({ clusters: [cluster], namespace, severity: control.severity }),
  });
}

/** One row for each reason, since a whole fleet and many controls often share one. */
export function reasonTable(controls: readonly FleetControl[]): Table {
  const places = controls.flatMap(({ id, clusters }) =>
    clusters.flatMap(({ name, reasons }) => reasons.map((reason) => ({ id, name, reason }))),
  );
  const rows = Map.groupBy(places, ({ reason }) => reason)
    .entries()
    .flatMap(([reason, some]) => {
      const ofClusters = Array.from(
        Map.groupBy(some, ({ name }) => name),
        ([name, own]) => ({ name, ids: own.map(({ id }) => id).join(', ') }),
      );
      return Map.groupBy(ofClusters, ({ ids }) => ids)
        .entries()
        .map(([ids, same]) => ({ ids, clusters: same.map(({ name }) => name), reason }));
    })
    .toArray();
  return table<(typeof rows)[number]>({
    title: 'Not assessed',
    description: 'What could not be checked, and why. None of it counts as passed.',
    empty: 'Every control was assessed, for every object in every cluster.',
    rows,
    columns: [
      { title: 'Controls', value: ({ ids }) => ids },
      { title: 'Clusters', value: ({ clusters }) => clusters.join(', ') },
      { title: 'Why', value: ({ reason }) => reason, kind: 'reason' },
    ],
    facets: ({ clusters }) => ({ clusters }),
  });
}

export function clusterTable({ clusters, coverage }: FleetCompliance): Table {
  const rows = clusters.map((cluster, at) => {
    const { state, problems = [] } = coverage.clusters[at] ?? {};
    const note = coverage.audits?.clusters[at]?.note;
    return { ...cluster, state, notes: [...problems, ...(note ? [note] : [])].join('; ') };
  });
  return table<(typeof rows)[number]>({
    title: 'Clusters',
    description: 'Passed, failed and not assessed count controls.',
    empty: 'The fleet has no clusters.',
    rows,
    columns: [
      { title: 'Cluster', value: ({ name }) => name },
      { title: 'State', value: ({ state }) => state, kind: 'state' },
      ...tallyColumns<(typeof rows)[number]>(({ summary }) => summary),
      { title: 'Notes', value: ({ notes }) => notes, kind: 'reason' },
    ],
    facets: ({ name }) => ({ clusters: [name] }),
  });
}

interface EvidenceRow {
  readonly control: FleetControl;
  readonly cluster: ControlInCluster;
  readonly failure?: FailingObject;
}

/** A CSV file holds one table. Each control has a row for each cluster, followed by one for each failing or waived object there. */
export function evidenceTable(controls: readonly FleetControl[]): Table {
  const rows = controls.flatMap((control) => {
    const failures = Map.groupBy([...control.failures, ...control.waived], ({ cluster }) => cluster);
    return control.clusters.flatMap((cluster): EvidenceRow[] => [
      { control, cluster },
      ...(failures.get(cluster.name) ?? []).map((failure) => ({ control, cluster, failure })),
    ]);
  });
  return table<EvidenceRow>({
    title: 'Evidence',
    description: '',
    empty: '',
    rows,
    columns: [
      { title: 'Control', value: ({ control }) => control.id },
      { title: 'Name', value: ({ control }) => control.name },
      { title: 'Severity', value: ({ control }) => control.severity },
      { title: 'Cluster', value: ({ cluster }) => cluster.name },
      { title: 'State', value: ({ cluster, failure }) => (failure?.waiver ? 'waived' : cluster.status) },
      ...tallyColumns<EvidenceRow>(({ cluster, failure }) => (failure ? undefined : ifAny(cluster.objects))),
      { title: 'Namespace', value: ({ failure }) => failure?.namespace },
      { title: 'Object', value: ({ failure }) => failure && objectName(failure) },
      { title: 'Check', value: ({ failure }) => failure?.checkID },
      { title: 'Why', value: ({ cluster, failure }) => (failure?.messages ?? cluster.reasons).join(' ') },
      { title: 'Fix', value: ({ failure }) => failure?.fix },
      { title: 'Waiver', value: ({ failure }) => failure?.waiver?.reason },
    ],
  });
}
