import { stringify } from 'yaml';
import { printable } from '../../../base/text.ts';
import type { Migration } from './translate.ts';

export type Printed = 'settings' | 'values' | 'fleet';

const WIDTH = 116;

const TITLES: Readonly<Record<Printed, string>> = {
  settings: "The cluster's settings: config.yaml, or the chart's value `settings`",
  values: "The chart's values, for `ashore cluster add --values`",
  fleet: 'Fleet settings, to merge into yours. An entry applies to every cluster unless you add `clusters`',
};

const VARIABLES: Readonly<Record<string, string>> = {
  trivyDbRepository: 'TRIVY_DB_REPOSITORY',
  trivyJavaDbRepository: 'TRIVY_JAVA_DB_REPOSITORY',
};

// Helm reads YAML 1.1, in which a bare `off` is false.
const yaml = (value: object): string => stringify(value, { version: '1.1', aliasDuplicateObjects: false }).trimEnd();

/** Text from the cluster must not end the comment. Helm also ends a line at a Unicode separator. */
const comment = (line: string): string => `# ${printable(line).replace(/[\p{Zl}\p{Zp}]/gu, ' ')}`.trimEnd();

function wrapped(text: string, indent: string): string[] {
  const lines = text.match(new RegExp(`\\S.{0,${WIDTH - indent.length}}(?=\\s|$)|\\S+`, 'g')) ?? [];
  return lines.map((line) => indent + line);
}

function section(title: string, lines: readonly string[]): string[] {
  return lines.length > 0 ? [[`${title}:`, ...lines].map(comment).join('\n')] : [];
}

/** The settings that share a remark, each group followed by that remark. */
function grouped<T extends { readonly setting: string }>(items: readonly T[], remarkOf: (item: T) => string): string[] {
  return [...Map.groupBy(items, remarkOf)].flatMap(([remark, some]) => [
    ...wrapped(some.map(({ setting }) => setting).join(', '), '  '),
    ...wrapped(`-> ${remark}`, '      '),
  ]);
}

/** One file that can be saved and used as it is. All the rest is in its comments. */
export function present(migration: Migration, printed: Printed): string {
  const { deployment, settings, values, fleet, params } = migration;
  const files = { settings, values: printed === 'values' ? { ...values, settings } : values, fleet };
  const others = (['settings', 'values', 'fleet'] as const).filter(
    (name) => name !== printed && !(name === 'settings' && printed === 'values'),
  );
  const indented = (value: object): string[] => yaml(value).replace(/^/gm, '  ').split('\n');
  return [
    `${comment(`From trivy-operator's Deployment ${deployment}.`)}\n${comment(`${TITLES[printed]}.`)}\n${yaml(files[printed])}`,
    ...others.flatMap((name) =>
      name === 'fleet' && fleet.registries.length === 0
        ? []
        : section(`${TITLES[name]} (--print ${name})`, indented(files[name])),
    ),
    ...section(
      "The stack's params, in serverless.yml",
      Object.entries(params).map(([key, value]) => `  ${key}: ${value}  # for \`ashore run\`, set ${VARIABLES[key]}`),
    ),
    ...section(
      'No equivalent',
      grouped(migration.noEquivalent, ({ advice }) => advice),
    ),
    ...section(
      'Before you move',
      migration.warnings.flatMap((warning) =>
        wrapped(warning, '    ').map((line, at) => (at ? line : `  - ${line.trim()}`)),
      ),
    ),
    ...section(
      'Carried over',
      grouped(migration.carried, ({ to }) => to),
    ),
    ...section(
      'Not needed',
      grouped(migration.notNeeded, ({ advice }) => advice),
    ),
  ].join('\n\n');
}
