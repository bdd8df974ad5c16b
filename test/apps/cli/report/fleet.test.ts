import { cpSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import pLimit from 'p-limit';
import { beforeAll, expect, it } from 'vitest';
import { PODS } from '../../../../lib/clients/kube/resources.ts';
import { folderBucket } from '../../../../lib/clients/store/folder.ts';
import { Store } from '../../../../lib/clients/store/store.ts';
import { Results } from '../../../../lib/core/findings/results.ts';
import { AUDIT_REPORTS } from '../../../../lib/core/reports/audits/api.ts';
import { SOURCES } from '../../../../lib/features/exceptions/api.ts';
import { SCAN_CRD } from '../../../../lib/features/scans/crd.ts';
import { SCANS } from '../../../../lib/features/scans/index.ts';
import { ashore, CLI, fleetFlags, only, reconcileOnce } from '../../../rig/ashore.ts';
import { startCluster } from '../../../rig/cluster.ts';
import { node, openCrd, ownedBy, rollOut, runningPod, workload } from '../../../rig/objects.ts';
import { freePort, run, tempDir } from '../../../rig/processes.ts';
import { startRegistry } from '../../../rig/registry.ts';

const crdOf = ({ group, version, kind, plural, namespaced }) =>
  openCrd(group, version, kind, plural, { scope: namespaced ? 'Namespaced' : 'Cluster' });

let east, west, down, stateDir, shared, multi;
beforeAll(async () => {
  let registry;
  [east, west, registry] = await Promise.all([
    startCluster({ name: 'east', crds: [SCAN_CRD, ...[...AUDIT_REPORTS, ...Object.values(SOURCES)].map(crdOf)] }),
    startCluster({ name: 'west', crds: [SCAN_CRD, ...AUDIT_REPORTS.map(crdOf)] }),
    startRegistry(),
  ]);
  down = { ...west, name: 'down', server: `https://127.0.0.1:${await freePort()}` };
  shared = await registry.push('shop/api', {
    packages: { libtide: '1.0.0-r0', 'quiet-lib': '4.2.0-r1' },
    files: {
      'app/node_modules/driftwood-merge/package.json': '{"name":"driftwood-merge","version":"2.1.0"}',
      'app/node_modules/@reef/core/package.json': '{"name":"@reef/core","version":"7.0.0"}',
    },
  });
  multi = await registry.pushIndex('tools/zip', [
    { arch: 'amd64', packages: { 'kelp-zip': '1.0.0-r0' } },
    { arch: 'arm64', packages: { 'kelp-zip': '0.9.0-r0' } },
  ]);
  const absent = (name, digit) => ({
    tagged: `${registry.host}/${name}:1`,
    id: `${registry.host}/${name}@sha256:${digit.repeat(64)}`,
  });

  await rollOut(east, await east.apply(workload('Deployment', 'shop', 'api')), 'a', shared, 3);
  await rollOut(west, await west.apply(workload('Deployment', 'shop', 'api')), 'a', shared, 2);
  await east.apply(runningPod('kube-system', 'proxy', { sidecar: shared }));
  await east.apply(runningPod('odd', 'lost', { app: absent('lost', '0') }));
  await east.apply(runningPod('odd', 'garbled', { app: { tagged: 'garbled:1', id: 'sha256:xyz' } }));
  await west.apply(node('arm', 'arm64'));
  await west.apply(runningPod('arm', 'zip', { app: multi }, { spec: { nodeName: 'arm' } }));
  await west.apply(runningPod('clean', 'zip', { app: multi }));

  stateDir = tempDir();
  await reconcileOnce([east, west], { stateDir, config: only({ scans: {} }) });
  await east.apply(runningPod('odd', 'new', { app: absent('new', '1') }));
  // What a cluster shows may be cut or filtered, so the view must not depend on it.
  for (const scan of await west.list(SCANS, 'shop'))
    await west.patch(scan, { status: { vulnerabilities: null } }, 'status');
});

const view = (args, clusters = [east, west, down], dir = stateDir) =>
  ashore([...args, ...fleetFlags(clusters, { stateDir: dir })]);
async function json(args, clusters?, dir?) {
  const { code, stdout, stderr } = await view([...args, '--format', 'json'], clusters, dir);
  if (!stdout) throw new Error(stderr);
  return { code, stderr, ...JSON.parse(stdout) };
}
const place = ({ cluster, namespace, kind, workload, container }) =>
  `${cluster} ${namespace} ${kind}/${workload} ${container}`;

it('finds an advisory in every cluster that answers, and says what it could not see', async () => {
  const writes = [east.writes(), west.writes()];
  const { code, stdout } = await view(['find', 'sample-2026-0001']);

  const rows = stdout.split('\n').filter((line) => line.includes('libtide'));
  expect(rows.map((row) => row.replace(shared.tagged, 'IMAGE').replace(/ +/g, ' '))).toEqual([
    'east kube-system Pod/proxy sidecar IMAGE libtide 1.0.0-r0 1.1.0-r0 HIGH SAMPLE-2026-0001',
    'east shop Deployment/api app IMAGE libtide 1.0.0-r0 1.1.0-r0 HIGH SAMPLE-2026-0001',
    'west shop Deployment/api app IMAGE libtide 1.0.0-r0 1.1.0-r0 HIGH SAMPLE-2026-0001',
  ]);
  expect(stdout).toContain('is in 1 image, run by 3 workloads in 2 clusters');
  expect(stdout).toContain('2 of 3 clusters read; 3 of 6 images scanned (1 failed, 2 unscanned); 4 of 8 containers');
  expect(stdout).toMatch(/Advisory database: built \d+ minutes? ago.*\ndown is unreachable: .*ECONNREFUSED/);
  expect([code, east.writes(), west.writes()]).toEqual([0, ...writes]);
});

it('finds a package that has no advisory, by the start of its version', async () => {
  const found = await json(['find', '@reef/core@7.0', '--namespace', 'shop']);
  expect(found.matches).toMatchObject(
    [3, 2].map((pods) => ({
      pods,
      package: '@reef/core',
      version: '7.0.0',
      paths: ['app/node_modules/@reef/core/package.json'],
      advisories: [],
    })),
  );

  const { stdout } = await view(['find', 'quiet-lib', '4.3']);
  expect(stdout).toContain('was not found in what could be searched');
  expect(stdout).toContain('Similar packages that do run: quiet-lib 4.2.0-r1.');
});

it('judges each container by the platform of its node', async () => {
  const { matches } = await json(['find', 'kelp-zip']);
  expect(matches.map(({ namespace, platform, fixedVersion }) => [namespace, platform, fixedVersion])).toEqual([
    ['arm', 'linux/arm64', '0.9.5-r0'],
    ['clean', 'linux/amd64', undefined],
  ]);
});

it('ranks a shared image once, and counts nothing that it did not see as clean', async () => {
  const { images, coverage, clusters } = await json(['report']);

  expect(images.map(({ state, priority, workloads }) => [state, priority, workloads])).toEqual([
    ['scanned', 10, 1],
    ['scanned', 6, 3],
    ['failed', undefined, 1],
    ['unscanned', undefined, 1],
    ['unscanned', undefined, 1],
    ['scanned', 0, 1],
  ]);
  expect(images[1]).toMatchObject({ digest: shared.digest, clusters: 2, pods: 6, findings: { CRITICAL: 1, HIGH: 2 } });
  expect(images[1].fixFirst.map(({ fixedVersion }) => fixedVersion)).toEqual(['1.1.0-r0', '3.0.2']);
  expect(coverage.gaps.map((gap) => `${place(gap)}: ${gap.state}: ${gap.reason}`)).toEqual([
    expect.stringMatching(/^east kube-system Pod\/proxy sidecar: unscanned: .*scans.namespaces/),
    expect.stringMatching(/^east odd Pod\/garbled app: unscanned: .*invalid digest/),
    expect.stringMatching(/^east odd Pod\/lost app: failed: .*does not have this digest/),
    expect.stringMatching(/^east odd Pod\/new app: unscanned: .*no ContainerImageScan/),
  ]);
  expect(coverage.clusters.map(({ state }) => state)).toEqual(['read', 'read', 'unreachable']);
  expect(clusters.map(({ findings }) => findings?.CRITICAL)).toEqual([1, 2, undefined]);
});

it('counts failed checks in both report formats, and lists exceptions by expiry', async () => {
  const audit = (format, kind, namespace, name, checks) => ({
    apiVersion: 'aquasecurity.github.io/v1alpha1',
    kind: namespace ? 'ConfigAuditReport' : 'ClusterConfigAuditReport',
    metadata: { namespace, name, labels: { [`${format}.resource.kind`]: kind, [`${format}.resource.name`]: name } },
    report: { checks },
  });
  const root = { checkID: 'root', title: 'Runs as root', severity: 'HIGH', success: false };
  const wild = { checkID: 'wild', title: 'Wildcard', severity: 'CRITICAL', success: false };
  await east.apply(audit('trivy-operator', 'Deployment', 'shop', 'api', [root, root, { ...wild, success: true }]));
  await east.apply(audit('trivy-operator', 'ClusterRole', undefined, 'wide', [wild]));
  await west.apply(audit('starboard', 'Deployment', 'shop', 'api', [{ ...wild, severity: 'danger' }]));
  const exception = (namespace, name, backend, annotations) => ({
    apiVersion: 'policy.giantswarm.io/v1alpha1',
    kind: 'PolicyException',
    metadata: { namespace, name, annotations },
    spec: { policies: ['no-root'], targets: [{ kind: 'Deployment', names: ['api'], namespaces: [backend] }] },
  });
  await east.apply(exception('odd', 'forever', 'odd', {}));
  await east.apply(exception('odd', 'later', 'sho*', { 'ashore.dev/expires-at': '2999-01-01T00:00:00Z' }));
  await east.apply(exception('shop', 'past', 'shop', { 'ashore.dev/expires-at': '2020-01-01T00:00:00Z' }));

  const all = await json(['report']);
  expect(all.checks).toMatchObject([
    { id: 'wild', severity: 'CRITICAL', objects: 2, clusters: [{ examples: ['ClusterRole wide'] }, { name: 'west' }] },
    { id: 'root', objects: 1, clusters: [{ examples: ['Deployment shop/api'] }] },
  ]);
  expect(all.exceptions).toMatchObject([
    { name: 'later', expiresAt: '2999-01-01T00:00:00Z', targets: 'Deployment sho*/api' },
    { name: 'forever' },
    { name: 'past', state: 'Expired' },
  ]);

  const shop = await json('report -n shop --cluster east --section checks,exceptions --fail-on high'.split(' '));
  expect(shop).toMatchObject({
    code: 2,
    checks: [{ id: 'root', objects: 1 }],
    exceptions: [{ name: 'later' }, { name: 'past' }],
  });
});

it.each([
  { rule: 'passes what is clean and all seen', flags: '--exclude-namespace shop,arm --cluster west', code: 0 },
  { rule: 'fails on a finding that --severity hides', flags: '-n shop --severity critical', code: 2 },
  { rule: 'does not pass while a cluster is down', flags: '-n clean', code: 3 },
  { rule: 'does not pass a container with no scan', flags: '-n odd --cluster east', code: 3 },
  { rule: 'does not pass a mistyped namespace', flags: '-n shpo --cluster east', code: 3 },
  { rule: 'is an error when no cluster answers', flags: '--cluster down', code: 1 },
])('--fail-on $rule', async ({ flags, code }) => {
  expect((await view(['find', 'SAMPLE-2026-0001', '--fail-on', 'High', ...flags.split(' ')])).code).toBe(code);
});

it('does not take an old result, a lost SBOM or the wrong store for a clean one', async () => {
  const dir = tempDir();
  const gaps = async (...args) => {
    const { code, coverage } = await json([...args, '-n', 'clean', '--fail-on', 'critical'], [west], dir);
    return [code, ...coverage.gaps.map(({ state, reason }) => `${state}: ${reason}`)];
  };
  expect(await gaps('report')).toEqual([3, expect.stringMatching(/^unscanned: .*not in this store/)]);

  cpSync(join(stateDir, 'results'), join(dir, 'results'), { recursive: true });
  expect(await gaps('find', 'quiet-lib')).toEqual([3, expect.stringMatching(/^unscanned: .*SBOM/)]);

  const results = new Results(new Store(folderBucket(dir)));
  const result = await results.result({ digest: multi.digest, platform: 'linux/amd64' });
  await results.putResult({ ...result, scannedAt: new Date(Date.now() - 13 * 3_600_000).toISOString() });
  expect(await gaps('report')).toEqual([3, expect.stringMatching(/^overdue: /)]);
});

it('writes the format that the file name implies, with the cluster that is down in it', async () => {
  const file = join(tempDir(), 'new/images.CSV');
  const { stdout, stderr } = await view(['report', '--severity', 'HIGH,CRITICAL', '--output', file]);
  expect([stdout, stderr]).toEqual(['', expect.stringContaining('down is unreachable')]);
  const [head, ...rows] = readFileSync(file, 'utf8').trimEnd().split('\n');
  expect(head).toMatch(/^image,digest,platform,state,priority,fixable_critical,fixable_high,critical,high,workloads,/);
  expect(rows.map((row) => row.split(',')[3]).join()).toBe('scanned,scanned,failed,unscanned,unscanned,unreachable');
});

it('prints a stored SBOM with no kubeconfig, and asks which platform when there are two', async () => {
  const sbom = (...args) => ashore(['sbom', ...args, '--state-dir', stateDir]);
  const packages = ({ stdout }) => JSON.parse(stdout).components.map(({ name, version }) => `${name} ${version}`);

  const printed = await sbom(shared.id);
  expect(JSON.parse(printed.stdout).bomFormat).toBe('CycloneDX');
  expect(packages(printed)).toContain('quiet-lib 4.2.0-r1');
  expect(await sbom(multi.id)).toMatchObject({
    code: 1,
    stderr: expect.stringContaining('linux/amd64 and linux/arm64'),
  });
  expect(packages(await sbom(multi.digest.slice(0, 19), '--platform', 'arm64'))).toContain('kelp-zip 0.9.0-r0');
  expect(await sbom(shared.tagged)).toMatchObject({ code: 1, stderr: expect.stringContaining('a tag can move') });
});

it.runIf(process.platform === 'linux')('draws a progress bar on a terminal only', async () => {
  const args = ['find', 'libtide', ...fleetFlags([west], { stateDir })];
  const line = [process.execPath, CLI, ...args].map((arg) => `'${arg}'`).join(' ');
  expect((await run('script', ['-qec', line, '/dev/null'])).stdout).toMatch(/█{24} 3\/3 images/);
  expect((await ashore(args)).stderr).not.toContain('\x1b');
});

it('folds more pods than one answer holds into one row', async () => {
  const metadata = { ownerReferences: ownedBy(await west.apply(workload('DaemonSet', 'many', 'agent'))) };
  // Only some are started, which saves a write for each of the rest. They are spread over all the pages.
  await pLimit(16).map(Array(2100).keys(), (at) => {
    const pod = runningPod('many', `agent-${String(at).padStart(4, '0')}`, { app: shared }, { metadata });
    return at % 10 === 0 ? west.apply(pod) : west.kube.create(PODS, pod);
  });
  const { matches } = await json(['find', 'libtide', '-n', 'many'], [west]);
  expect(matches).toMatchObject([{ kind: 'DaemonSet', workload: 'agent', pods: 210, state: 'unscanned' }]);
});

it('says that it cannot judge a cluster whose settings are invalid, or whose scans are off', async () => {
  await east.configure('scans:\n  intervall: 1h\n');
  await west.configure(only({}));
  const { code, coverage, clusters } = await json(['report', '-n', 'clean', '--fail-on', 'critical'], [east, west]);
  expect(code).toBe(3);
  expect(coverage.clusters[0]).toMatchObject({ state: 'partly read' });
  expect(coverage.clusters[0].problems[0]).toContain('scans.intervall');
  expect(coverage.gaps).toMatchObject([{ cluster: 'west', reason: 'The setting scans.mode is off.' }]);
  expect(clusters[1].auditNote).toBe('The setting audits.mode is off.');
});
