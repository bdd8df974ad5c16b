import { plural } from '../../../base/text.ts';
import type { FailedCheck } from './failed-checks.ts';
import { waiverColumn } from './found-tables.ts';
import type { Report } from './report.ts';
import { type Column, ifFilled, type Table, table } from './table.ts';

export function checkTable(checks: readonly FailedCheck[], unaudited: number): Table {
  const caveat = unaudited > 0 ? ` There is no current audit of ${plural(unaudited, 'cluster')}.` : '';
  const description = `Configuration checks, by severity and then by how many objects fail them.${caveat}`;
  return failedChecks(checks, { title: 'Failed checks', description });
}

export function defaultRoleTable(checks: readonly FailedCheck[]): Table {
  const description = 'Checks that fail on the roles and bindings that Kubernetes itself creates.';
  return failedChecks(checks, { title: 'Default roles', description });
}

export function waivedCheckTable(checks: readonly FailedCheck[]): Table {
  const description = 'Failures that waivers set aside. `ashore find` shows each with its reason.';
  return failedChecks(checks, { title: 'Waived checks', description });
}

/** A CSV file holds one table, so columns tell the three apart. It has a row for each check, or for each object. */
export function allChecksTable(
  { checks = [], defaultRoleChecks = [], waivedChecks = [] }: Report,
  allObjects: boolean,
): Table {
  const all = [...checks, ...defaultRoleChecks, ...waivedChecks];
  const defaults = new Set(defaultRoleChecks);
  const objects = all.flatMap((check) =>
    check.clusters.flatMap(({ name: cluster, failing = [] }) =>
      failing.map((object) => ({ ...object, check, cluster })),
    ),
  );
  if (allObjects) {
    return table<(typeof objects)[number]>({
      title: 'Failing objects',
      description: '',
      empty: '',
      rows: objects,
      columns: [
        { title: 'Check', value: ({ check }) => check.id },
        { title: 'Severity', value: ({ check }) => check.severity },
        { title: 'Title', value: ({ check }) => check.title },
        { title: 'Cluster', value: ({ cluster }) => cluster },
        { title: 'Namespace', value: ({ namespace }) => namespace },
        { title: 'Object', value: ({ kind, name }) => `${kind}/${name}` },
        { title: 'Owner', value: ({ owner }) => owner },
        { title: 'Message', value: ({ message }) => message },
        { title: 'Default roles', value: ({ check }) => String(defaults.has(check)) },
        waiverColumn(objects),
      ],
    });
  }
  const waived = new Set(waivedChecks);
  return failedChecks(all, { title: 'Failed checks', description: '' }, [
    { title: 'Default roles', value: (check) => String(defaults.has(check)) },
    { title: 'Waived', value: (check) => String(waived.has(check)) },
  ]);
}

function failedChecks(
  checks: readonly FailedCheck[],
  heading: Pick<Table, 'title' | 'description'>,
  more: readonly Column<FailedCheck>[] = [],
): Table {
  return table<FailedCheck>({
    ...heading,
    empty: 'No failed check was found.',
    rows: checks,
    columns: [
      { title: 'Check', value: (check) => check.id },
      { title: 'Severity', value: (check) => check.severity, kind: 'severity' },
      { title: 'Objects', value: (check) => check.objects, kind: 'number' },
      { title: 'Clusters', value: (check) => check.clusters.length, kind: 'number' },
      { title: 'Title', value: (check) => check.title },
      ...more,
      ifFilled(checks, { title: 'Owners', value: (check) => check.owners.join(' ') }),
    ],
  });
}
