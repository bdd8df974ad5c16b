import { compareText } from '../../../../../base/collections.ts';
import { rankOf } from '../../../../../core/findings/findings.ts';
import { checkMatchTable } from '../../found-tables.ts';
import { ifFilled, type Table } from '../../table.ts';
import type { FailureFacts } from '../facts/facts.ts';
import { type Tab, tab } from '../model/answer.ts';
import type { Part } from '../model/part.ts';
import { checkLink } from './details.ts';

type Failures = readonly [FailureFacts, ...FailureFacts[]];

export function checkTabs(part: Part, doubt: string | undefined): Tab[] {
  const shown = part.failures.filter(part.isSevere);
  const { own = [], defaults = [] } = Object.groupBy(
    shown.filter(({ waiver }) => !waiver),
    ({ isDefaultRole }) => (isDefaultRole ? 'defaults' : 'own'),
  );
  const hasDefaults = part.fleet.failures.some(({ isDefaultRole }) => isDefaultRole);
  return [
    byCheck('Checks', 'Configuration checks, by severity and then by how many objects fail them.', own, doubt),
    ...(part.search && shown.length > 0 ? [byObject(shown, doubt)] : []),
    ...(hasDefaults
      ? [
          byCheck(
            'Default roles',
            'Checks that fail on the roles and bindings that Kubernetes itself creates.',
            defaults,
            doubt,
          ),
        ]
      : []),
  ];
}

function byCheck(
  title: string,
  description: string,
  failures: readonly FailureFacts[],
  doubt: string | undefined,
): Tab {
  const keyOf = ({ id, severity }: FailureFacts): string => `${id} ${severity}`;
  const rows = [...Map.groupBy(failures, keyOf).values()] as unknown as Failures[];
  const owners = (row: Failures): string => [...new Set(row.flatMap(({ owner }) => owner ?? []))].sort().join(' ');
  return tab<Failures>({
    ...{ title, doubt, count: rows.length },
    keyOf: ([first]) => keyOf(first),
    table: () => ({
      ...{ title, description },
      empty: 'No failed check was found.',
      rows: rows.sort(
        (a, b) => rankOf(b[0].severity) - rankOf(a[0].severity) || b.length - a.length || compareText(a[0].id, b[0].id),
      ),
      columns: [
        { title: 'Check', value: ([{ id }]) => id, kind: 'link', url: ([{ id }]) => checkLink(id).url },
        { title: 'Severity', value: ([{ severity }]) => severity, kind: 'severity' },
        { title: 'Objects', value: ({ length }) => length, kind: 'number' },
        { title: 'Clusters', value: (row) => new Set(row.map(({ cluster }) => cluster)).size, kind: 'number' },
        { title: 'Title', value: ([first]) => first.title, kind: 'reason' },
        { title: 'Remedy', value: (row) => row.find(({ remediation }) => remediation)?.remediation, kind: 'reason' },
        ifFilled(rows, { title: 'Owners', value: owners, kind: 'list' }),
      ],
      details: [
        {
          title: 'Why it matters',
          columns: ['Description'],
          rows: ([{ description }]) => (description ? [[description]] : []),
        },
        {
          title: 'Objects that fail it',
          columns: ['Cluster', 'Namespace', 'Object', 'Owner', 'Message'],
          rows: (row) =>
            row.map(({ cluster, namespace, kind, name, owner, message }) => [
              cluster,
              namespace,
              `${kind}/${name}`,
              owner,
              message,
            ]),
        },
      ],
    }),
  });
}

/** The rows that `ashore find` prints for a check. */
function byObject(failures: readonly FailureFacts[], doubt: string | undefined): Tab {
  const title = 'Failing objects';
  function described(): Table<FailureFacts> {
    const plain = checkMatchTable(failures, {
      title,
      description: 'One row for each object and check.',
    }) as Table<FailureFacts>;
    return {
      ...plain,
      columns: [...plain.columns, { title: 'Remedy', value: (row) => row.remediation, kind: 'reason' }],
    };
  }
  return tab({ title, doubt, count: failures.length, table: described });
}
