import { packEvidence } from '../../../../lib/apps/admin/compliance.ts';
import { MAX_DATABASE_AGE_MS } from '../../../../lib/apps/cli/operate/database-age.ts';
import { hashOf } from '../../../../lib/base/hash.ts';
import { coversNamespace } from '../../../../lib/base/namespace-filter.ts';
import { Store } from '../../../../lib/clients/store/store.ts';
import { checkMatcher } from '../../../../lib/core/findings/check-id.ts';
import { isOwnedBy } from '../../../../lib/core/findings/ownership.ts';
import { Results } from '../../../../lib/core/findings/results.ts';

export const NOW = Date.parse('2026-03-02T09:30:00Z');
export const hoursAgo = (hours: number) => new Date(NOW - hours * 3_600_000).toISOString();

export const container = (name: string, overrides = {}) => ({
  namespace: 'shop',
  kind: 'Deployment',
  workload: name,
  container: 'app',
  repository: `registry.example/${name}`,
  digest: `sha256:${hashOf(name).repeat(8).slice(0, 64)}`,
  tag: '1.0',
  platform: 'linux/amd64',
  pods: 1,
  intervalMs: 12 * 3_600_000,
  ...overrides,
});

export const finding = (id: string, severity: string, overrides = {}) => ({
  vulnerabilityID: id,
  severity,
  pkgName: 'libtide',
  installedVersion: '1.0.0-r0',
  fixedVersion: '1.1.0-r0',
  ...overrides,
});

/**
 * What the view works on, from rows as the inventory task returns them. It is for what comes after the task: ranking,
 * formats and the page. A part that is an error is thrown. A container's `findings` and `packages` go into
 * the store.
 */
export async function scopeOf(clusters: Record<string, Record<string, object[] | Error>>, waivers = []) {
  const files = new Map();
  const store = new Store({
    read: async (path) => files.get(path),
    async *list(folder) {
      yield* files.keys().filter((path) => path.startsWith(`${folder}/`));
    },
    write: async (path, bytes) => files.set(path, bytes),
  });
  const all = Object.values(clusters).flatMap(({ containers }) => (Array.isArray(containers) ? containers : []));
  for (const { digest, platform, findings, packages, ageHours = 2, result } of new Map(
    all.map((row) => [row.digest, row]),
  ).values()) {
    const times = { scannedAt: hoursAgo(ageHours), databaseBuiltAt: hoursAgo(ageHours + 3) };
    if (findings)
      await new Results(store).putResult({ digest, platform, findings, basis: 'packages', ...times, ...result });
    const components = packages?.map(([name, version]) => ({ type: 'library', name, version }));
    if (components) await new Results(store).putDescription({ digest, platform }, { sbom: { components } });
  }
  async function call(_task, cluster, { part, namespaces, owners, check }) {
    const own = clusters[cluster];
    const isAsked = (row) =>
      coversNamespace(namespaces, row.namespace ?? '') &&
      isOwnedBy(owners, row.owner) &&
      (!check || checkMatcher(check)(row.id));
    if (!part) {
      if (!own.evidence) return { packed: packEvidence({ unaudited: 'The setting audits.mode is off.' }) };
      return { packed: packEvidence({ ...own.evidence, objects: own.evidence.objects.filter(isAsked) }) };
    }
    const standIn = { scans: own.containers, reachingExceptions: own.exceptions }[part];
    const rows = own[part] ?? standIn ?? [];
    if (rows instanceof Error) throw rows;
    if (part === 'containers' || part === 'failures') return { rows: rows.filter(isAsked), objects: rows.length };
    return { rows, objects: part === 'checks' && rows.length > 0 ? rows[0].objects + 31 : rows.length };
  }
  const namespaces = { include: [], exclude: [] };
  return {
    backend: { store, call },
    clusters: Object.keys(clusters),
    namespaces,
    now: NOW,
    maxDatabaseAgeMs: MAX_DATABASE_AGE_MS,
    fleetSet: { waivers },
    progress() {},
  };
}

export const AWKWARD = '=1+1;</script><img src="x" id="injected"><!--\x1b[2J\x9b\u202e\r\n"&amp;';

/** Awkward text in every field that a cluster or an advisory can fill. */
export function awkwardFleet() {
  const text = (...fields: string[]) => Object.fromEntries(fields.map((field) => [field, AWKWARD]));
  const findings = [
    finding('CVE-2026-0001', 'CRITICAL', {
      ...text('pkgName', 'installedVersion', 'fixedVersion', 'title'),
      primaryURL: 'javascript:void(0)',
    }),
  ];
  return scopeOf({
    [AWKWARD]: {
      containers: [
        container('a', { ...text('workload', 'repository'), findings }),
        container('b', text('failure', 'container')),
      ],
      checks: [{ ...text('id', 'title'), severity: 'LOW', objects: 1, examples: [AWKWARD] }],
      failures: [
        {
          ...text('id', 'title', 'kind', 'namespace', 'name', 'message', 'owner'),
          severity: 'LOW',
          workload: text('kind', 'name'),
        },
      ],
      audits: [{ objects: 2, current: 1, gaps: [text('kind', 'namespace', 'name', 'reason')], problems: [AWKWARD] }],
      exceptions: [{ ...text('name', 'policies', 'targets', 'state', 'message', 'reason'), reach: [AWKWARD] }],
    },
    down: { containers: new Error(AWKWARD) },
  });
}
