// An invented fleet, the same each time, for the page's tests, pictures and benchmark.

import { unpackFleet } from '../../../../lib/apps/cli/report/page/model/fleet.ts';
import { pack } from '../../../../lib/apps/cli/report/page/packed.ts';
import { putFeed, putFeedRecord } from '../../../../lib/core/feeds/state.ts';
import { checkRowsOf } from '../../../../lib/core/findings/check-rows.ts';
import { container, finding, hoursAgo, NOW, scopeOf } from './sample-fleet.ts';

const TEAMS = ['shop', 'billing', 'search', 'identity', 'data', 'workshop'];
const APPS = ['api', 'web', 'worker', 'gateway', 'indexer', 'mailer', 'scheduler'];
const PACKAGES = ['libtide', 'harbour-shell', 'kelp-zip', 'driftwood-merge', 'reef-xml', 'shoal-http', 'dune-tls'];
const LEVELS = 'CRITICAL HIGH HIGH HIGH MEDIUM MEDIUM MEDIUM MEDIUM MEDIUM LOW LOW LOW LOW UNKNOWN'.split(' ');
const CHECKS = [
  ['KSV014', 'HIGH', 'The root file system is writable', 'Set readOnlyRootFilesystem to true.'],
  ['KSV018', 'LOW', 'There is no memory limit', 'Set resources.limits.memory.'],
  ['KSV012', 'MEDIUM', 'It may run as root', 'Set runAsNonRoot to true.'],
  ['KSV017', 'CRITICAL', 'It is privileged', 'Set privileged to false.'],
];
const inDays = (days: number) => hoursAgo(-24 * days).replace('.000', '');
export const advisoryId = (number: number) => `SAMPLE-2026-${1000 + number}`;

const WAIVERS = [
  {
    source: 'waivers.yaml:1',
    ids: [advisoryId(70), advisoryId(141)],
    reason: 'The parser is never called',
    expiresAt: inDays(40),
  },
  {
    source: 'waivers.yaml:9',
    ids: [1, 2, 3, 4, 5, 6].map((at) => advisoryId(at * 14)),
    namespaces: ['shop'],
    reason: 'Until the new base image is out',
    expiresAt: inDays(6),
  },
];

interface Size {
  /** In each image. Otherwise up to 40. */
  readonly findings?: number;
  readonly advisories?: number;
  /** How many names the flawed packages have. */
  readonly packages?: number;
  /** Packages with no advisory, in each image. */
  readonly quiet?: number;
}

/** Later clusters run less of it, and one more cluster is down. In staging, one owner has everything. */
export async function inventedFleet(
  images: number,
  names = ['prod-eu', 'prod-us', 'staging', 'edge'],
  size: Size = {},
) {
  const { advisories = 900, packages: flawed = 7, quiet = 3 } = size;
  let seed = 7;
  const below = (limit: number) => {
    seed = (seed * 48_271) % 2_147_483_647;
    return seed % limit;
  };
  function findingsOf(count: number) {
    const numbers = new Set<number>();
    while (numbers.size < count) numbers.add(below(advisories));
    return Array.from(numbers, (number) => {
      const [id, variant] = [advisoryId(number), Math.floor((number % flawed) / 7)];
      const pkgName = `${PACKAGES[(number % flawed) % 7]}${variant ? `-${variant}` : ''}`;
      const fixedVersion = number % 3 ? `1.${1 + (number % 9)}.0-r0` : undefined;
      const details = {
        title: `${pkgName}: sample advisory ${number}`,
        primaryURL: `https://advisories.example/${id}`,
      };
      return finding(id, LEVELS[number % 14], { pkgName, fixedVersion, ...details });
    });
  }
  const rows = Array.from({ length: images }, (_, at) => {
    const [namespace, round] = [TEAMS[at % 6], Math.floor(at / 42)];
    const workload = `${APPS[at % 7]}${round ? `-${round}` : ''}`;
    const findings = findingsOf(size.findings ?? below(40));
    const packages = [
      ...Array.from(new Set(findings.map(({ pkgName }) => pkgName)), (name) => [name, '1.0.0-r0']),
      ...Array.from({ length: quiet }, (_, each) => [`quiet-${each}`, `2.${below(20)}.0`]),
    ];
    const trouble = [
      { failure: 'The registry refused the login.', findings: undefined, packages: undefined },
      { ageHours: 30 },
    ][(at % 40) - 7];
    const tag = `${1 + below(4)}.${below(12)}.${below(4)}`;
    const owner = namespace === 'data' ? undefined : at % 12 === 0 ? 'Checkout' : `team-${namespace}`;
    return container(`${namespace}/${workload}`, {
      namespace,
      workload,
      tag,
      owner,
      pods: 1 + below(5),
      findings,
      packages,
      ...trouble,
    });
  });
  const clusters = names.map((name, at) => {
    const own = rows.filter(() => below(at * 2 + 4) < 4);
    const containers =
      name === 'staging'
        ? own.map((row) => ({
            ...row,
            namespace: 'preview',
            workload: `${row.namespace}-${row.workload}`,
            owner: 'qa',
          }))
        : own;
    return [name, { containers, ...auditsOf(containers), exceptions: [exceptionOf(at)] }];
  });
  const scope = await scopeOf(
    { ...Object.fromEntries(clusters), lab: { containers: new Error('no answer within 30 s') } },
    WAIVERS,
  );
  const ids = [5, 28, 99, 310].map(advisoryId);
  await putFeed(scope.backend.store, 'kev', { ids });
  await putFeedRecord(scope.backend.store, 'kev', {
    source: '',
    triedAt: hoursAgo(1),
    copy: { fetchedAt: hoursAgo(1), entries: ids.length },
  });
  return scope;
}

function auditsOf(containers) {
  const objects = containers.map(({ namespace, kind, workload, owner }, at) => ({
    ...{ namespace, kind, name: workload, owner, workload: { kind, name: workload } },
    findings: CHECKS.filter((_, rank) => at % (1 + rank ** 2) === 0).map(([checkID, , title]) => ({
      checkID,
      message: `Container app of ${workload}: ${title.toLowerCase()}`,
    })),
  }));
  const texts = new Map(CHECKS.map(([id, severity, title, remediation]) => [id, { severity, title, remediation }]));
  const failures = objects.flatMap(({ findings, ...object }) =>
    findings.map(({ checkID: id, message }) => ({
      ...object,
      id,
      message,
      title: texts.get(id).title,
      severity: texts.get(id).severity,
      isDefaultRole: false,
    })),
  );
  const kinds = [
    'Pod',
    'ReplicaSet',
    'ReplicationController',
    'StatefulSet',
    'DaemonSet',
    'CronJob',
    'Job',
    'Deployment',
  ];
  return {
    failures,
    checks: checkRowsOf(failures),
    audits: [{ objects: objects.length, current: objects.length, gaps: [], problems: [] }],
    evidence: { kinds, ignoredChecks: [], customChecks: [], texts: [...texts], objects },
  };
}

/** The second cluster's ended long ago. */
const exceptionOf = (at: number) => ({
  kind: 'PolicyException',
  namespace: TEAMS[at % 6],
  name: 'needs-root',
  policies: 'require-non-root',
  targets: `Deployment ${TEAMS[at % 6]}/worker`,
  reach: [TEAMS[at % 6]],
  expiresAt: inDays(at === 1 ? -300 : 3 + at * 20),
  state: at === 1 ? 'Expired' : 'Applied',
  reason: 'Until the new base image is out',
});

/** A month of invented history, in which each namespace of each cluster drifts to what it has now. */
export function withHistory(facts) {
  const { uses, clusters } = unpackFleet(facts, NOW, 'UNKNOWN');
  const trend = uses.flatMap(({ cluster, namespace, owner, judged, at }) => {
    const count = (level: string) => judged?.open.filter(({ severity }) => severity === level).length ?? 0;
    const place = { cluster, namespace, owner };
    return [
      { ...place, step: 0, critical: count('CRITICAL'), high: count('HIGH') },
      { ...place, step: 1 + ((at * 37) % 89), critical: at % 2, high: 1 + (at % 4) },
      { ...place, step: 20 + (at % 3), critical: -Number(count('CRITICAL') > 0), high: -Math.min(2, count('HIGH')) },
    ];
  });
  const changes = uses
    .slice(0, 30)
    .flatMap(({ cluster, namespace, kind, workload, container, owner, image, judged }, at) =>
      (judged?.open ?? []).slice(0, 1).map(({ vulnerabilityID, severity, pkgName }) => ({
        ...{
          cluster,
          namespace,
          kind,
          workload,
          container,
          owner,
          image,
          severity,
          advisory: vulnerabilityID,
          package: pkgName,
        },
        ...{ time: hoursAgo(at * 5), change: 'opened', cause: 'new advisory' },
      })),
    );
  const since = clusters.flatMap(({ name, isReachable }) => (isReachable ? [[name, hoursAgo(30 * 24)]] : []));
  return {
    ...facts,
    history: { steps: 90, stepMs: 8 * 3_600_000, since },
    rows: { ...facts.rows, trend: pack(trend), changes: pack(changes) },
  };
}
