import { FEATURES } from '../../lib/apps/registry/features.ts';
import { CONTROLLERS } from '../../lib/apps/registry/functions.ts';
import { COMMON_RBAC, rbacOf } from '../../lib/apps/registry/rbac.ts';
import { compareText } from '../../lib/base/collections.ts';
import { ACCESS_ROLE_PREFIX } from '../../lib/clients/fleet/names.ts';
import type { ControllerSpec } from '../../lib/core/controller/controller-spec.ts';
import { conditionsOf, type PolicyRule, type SettingCondition } from '../../lib/core/controller/rbac.ts';
import { byGroup } from './chart-spec.ts';

const code = (text: string): string => `\`${text}\``;
const codes = (texts: readonly string[]): string => texts.map(code).join(', ');

function table(head: readonly string[], rows: readonly (readonly string[])[]): string {
  const line = (cells: readonly string[]): string => `| ${cells.join(' | ')} |`;
  return [line(head), `|${'---|'.repeat(head.length)}`, ...rows.map(line)].join('\n');
}

function resourcesOf({ resources, subresource }: PolicyRule): string {
  if ('path' in resources)
    return `The ${resources.lists === 'secrets' ? 'Secrets' : 'resources'} in the chart value ${code(resources.path)}`;
  return byGroup(resources, subresource)
    .map(([group, plurals]) => plurals.join(', ') + (group && ` (${group})`))
    .join('; ');
}

function limitOf({ namespace, name, objectSetting }: PolicyRule): string {
  if (objectSetting) return `The one that ${code(objectSetting)} names`;
  const place =
    typeof namespace === 'object'
      ? `the namespace that ${code(namespace.setting)} names`
      : namespace && code(namespace);
  return [name && code(name), place && `in ${place}`].filter(Boolean).join(' ');
}

function clauseOf(when: SettingCondition): string {
  if ('hasKind' in when) return `${code(when.setting)} has ${[when.hasKind].flat().join(' or ')}`;
  return `${code(when.setting)} is ${'is' in when ? code(String(when.is)) : `not ${code(when.isNot)}`}`;
}

function conditionOf(rule: PolicyRule): string {
  const clauses = conditionsOf(rule).map(clauseOf);
  const condition = clauses.join(', and ');
  if (rule.evenWhenOff) return `Also when off${condition && `, if ${condition}`}`;
  return condition && `If ${condition}`;
}

function rbacTable(rules: readonly PolicyRule[], isFeature: boolean): string {
  const rows = rules
    .toSorted((a, b) => compareText(`${a.who}`, `${b.who}`))
    .map((rule) => [
      codes(rule.who),
      rule.verbs.join(', '),
      resourcesOf(rule),
      limitOf(rule),
      ...(isFeature ? [conditionOf(rule)] : []),
    ]);
  return table(['Identity', 'Verbs', 'Resources', 'Limited to', ...(isFeature ? ['Granted'] : [])], rows);
}

function iamRow({ queue, iam = {} }: ControllerSpec): string[] {
  const { sendsTo = [], reads = [], writes = [], deletes = [], listsClusters, statements = [] } = iam;
  const others = statements.map(
    ({ actions, resource }) => `${codes(actions)} on ${code(resource.replace('{AWS::Partition}', 'aws'))}`,
  );
  return [
    code(queue.name),
    sendsTo.length === CONTROLLERS.length - 1 ? 'Every function' : codes(sendsTo.map(({ name }) => name)),
    codes(reads),
    codes(writes),
    codes(deletes),
    [...(listsClusters ? ["Lists the fleet's clusters"] : []), ...others].join('; '),
  ];
}

export function permissionsPage(): string {
  const closed = CONTROLLERS.flatMap(({ queue, isClosedToClusters }) => (isClosedToClusters ? queue.name : []));
  return `# Permissions

This page lists everything that the chart grants in a cluster and that the stack grants in AWS.
[Security](security.md) explains what an attacker could do with it.

## In a cluster

The identities are the functions, and three pods: \`forwarder\`, \`webhook-server\` and \`exporter\`. A rule holds in all
namespaces unless it says otherwise. A feature that is \`off\` loses its rules, except those marked "Also when off". A
feature in \`observe\` keeps them, and the code withholds its writes. A [relay](security.md#the-relay) has one right: to
impersonate the functions.

### Always

${rbacTable(COMMON_RBAC, false)}

${FEATURES.map((feature) => `### ${code(feature.section.key)}\n\n${rbacTable(rbacOf(feature), true)}`).join('\n\n')}

## In AWS

Each function in this table may read its own queue, and send to that queue, its dead-letter queue and the timer queue.
It may read the fleet settings, the pauses, each cluster's entry and its own credentials, but no other function's. It may
assume an \`${ACCESS_ROLE_PREFIX}*\` role under its own name, and write keys to \`held\` in the store during a pause. The table shows
what each may do besides. "Reads", "Writes" and "Deletes" name folders of the store.

${table(['Function', 'Sends to', 'Reads', 'Writes', 'Deletes', 'Other'], CONTROLLERS.map(iamRow))}

\`wake\` reads the timer queue and may send to every queue. Neither it nor \`notify\` has an identity in any cluster.
The folder \`history\` lies in a bucket of its own.

A cluster's forwarder and webhook server may only send messages. They may send to every function's queue, except the
timer queue and that of ${codes(closed)}.
`;
}
