import { EXTRA_METRICS } from '../../lib/apps/exporter/options.ts';
import { FEATURES } from '../../lib/apps/registry/features.ts';
import type { Feature } from '../../lib/core/controller/feature.ts';
import type { ChartValue } from '../../lib/core/controller/rbac.ts';

const STRING = { type: 'string' };
/** Quoted or not, in any letter case. The templates read it with `ashore.isTrue`. */
const BOOLEAN = { type: ['boolean', 'string'], pattern: '^ *([Tt][Rr][Uu][Ee]|[Ff][Aa][Ll][Ss][Ee]) *$' };
const OBJECT = { type: 'object' };
const ARRAY = { type: 'array' };
const STRINGS = { type: 'array', items: STRING };
const NAMES = { ...STRINGS, minItems: 1 };

const only = (properties: object): object => ({ type: 'object', additionalProperties: false, properties });

const ITEMS: Readonly<Record<ChartValue['lists'], object>> = {
  resources: { ...only({ apiGroups: NAMES, resources: NAMES }), required: ['apiGroups', 'resources'] },
  secrets: { ...only({ namespace: { ...STRING, minLength: 1 }, names: NAMES }), minProperties: 1 },
};

/** The chart values that a feature's rules name. */
function valuesOf({ section, rbac }: Feature): [string, object][] {
  const values = rbac.flatMap(({ resources }) => ('path' in resources ? resources : []));
  const keys = values.map(({ path, lists }) => [path.slice(section.key.length + 1), { ...ARRAY, items: ITEMS[lists] }]);
  return keys.length > 0 ? [[section.key, only(Object.fromEntries(keys))]] : [];
}

/** The functions validate each section's content. They accept more spellings than a JSON Schema can describe. */
export function valuesSchema(): object {
  const sections = FEATURES.map(({ section }) => [section.key, { type: ['object', 'null'] }]);
  return {
    $schema: 'http://json-schema.org/draft-07/schema#',
    ...only({
      global: OBJECT,
      cluster: { ...STRING, pattern: '^([a-z0-9]([a-z0-9.-]{0,61}[a-z0-9])?)?$' },
      queueUrlPrefix: { ...STRING, pattern: '^(https?://[^\\s$]+)?$' },
      aws: only({ roleArn: STRING, webIdentityRoleArn: STRING, credentialsSecret: STRING, credentialsVersion: STRING }),
      installCrds: BOOLEAN,
      functionTokens: BOOLEAN,
      image: STRING,
      imagePullSecrets: STRINGS,
      settings: { ...only(Object.fromEntries(sections)), type: ['object', 'null'] },
      ...Object.fromEntries(FEATURES.flatMap(valuesOf)),
      forwarder: only({
        resources: OBJECT,
        nodeFlags: STRINGS,
        env: ARRAY,
        podAnnotations: OBJECT,
        nodeSelector: OBJECT,
        tolerations: ARRAY,
        priorityClassName: STRING,
      }),
      relay: only({
        publicKey: STRING,
        functions: { ...OBJECT, additionalProperties: STRING },
        replicas: { type: ['integer', 'string'], minimum: 1, maximum: 9, pattern: '^ *[1-9] *$' },
        resources: OBJECT,
        nodeFlags: STRINGS,
      }),
      exporter: only({
        enabled: BOOLEAN,
        scanLabels: STRINGS,
        reportLabels: STRINGS,
        extraMetrics: { ...ARRAY, items: { enum: EXTRA_METRICS } },
        maxFindingsMiB: { type: ['integer', 'string'], minimum: 0, maximum: 99_999, pattern: '^ *[0-9]{1,5} *$' },
        resources: OBJECT,
        nodeFlags: STRINGS,
      }),
      serviceMonitor: only({ enabled: BOOLEAN, labels: OBJECT }),
    }),
  };
}
