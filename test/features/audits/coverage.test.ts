import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { afterEach, beforeAll, expect, it } from 'vitest';
import { TrivyError } from '../../../lib/clients/trivy/trivy.ts';
import { ClusterContext } from '../../../lib/core/controller/cluster-context.ts';
import { auditCoverage, CONFIG_AUDIT_REPORTS } from '../../../lib/features/audits/index.ts';
import { ashoreJson } from '../../apps/cli/operate/fixtures.ts';
import { ashore, fleetFlags, startAshore, startHost, tempFile } from '../../rig/ashore.ts';
import { startCluster } from '../../rig/cluster.ts';
import { eventsIn } from '../../rig/events.ts';
import { ownedBy, pod, workload } from '../../rig/objects.ts';
import { output, tempDir } from '../../rig/processes.ts';
import { auditsIn, cronJob, forgetAudits, idsOf, namesIn, policies, policy, reportsIn, service } from './fixtures.ts';

let cluster, host;
beforeAll(async () => {
  cluster = await startCluster();
});
afterEach(async () => {
  await host?.stop();
  await forgetAudits(cluster);
});

const FAILURE = 'ashore.dev/policy-failure';
const revision = (number) => ({ 'deployment.kubernetes.io/revision': String(number) });

/** By object: the cause of its gap, or `current`. */
async function coverageOf(namespace) {
  const deadline = { signal: new AbortController().signal, timeLeftMs: () => 60_000 };
  const context = new ClusterContext(host.runtime, await host.runtime.fleet.member(cluster.name), 'cleanup', deadline);
  const objects = await auditCoverage(context, { include: [namespace], exclude: [] });
  return Object.fromEntries(objects.map(({ kind, name, gap }) => [`${kind} ${name}`, gap?.message ?? 'current']));
}

const doctor = (config) => ashore(['doctor', ...fleetFlags([cluster]), '--config', tempFile('config.yaml', config)]);

async function settle() {
  await host.cleanup();
  await host.drained();
}

it('keeps the other findings current when a policy fails on a later object, and says so there alone', async () => {
  const picky = policy('picky', 'CronJob', 'side');
  picky['policy.picky.rego'] += 'side = "any" { true }\nside = "odd" { input.metadata.labels.odd }\n';
  await cluster.apply(policies('late', { ...picky, ...policy('sound', 'CronJob') }));
  await cluster.apply(cronJob('late', 'monthly'));
  const config = auditsIn('late', { kinds: ['CronJob'] });
  const stateDir = tempDir();
  const status = async () => (await ashoreJson(['status', '--state-dir', stateDir])).problems;
  host = await startAshore([cluster], { config, stateDir });
  await expect.poll(() => namesIn(cluster, 'late')).toEqual(['cronjob-monthly']);
  await host.stopWatching();
  await host.drained();
  expect(idsOf((await reportsIn(cluster, 'late'))['cronjob-monthly'])).not.toContain('KSV017');

  const privileged = await cluster.apply(cronJob('late', 'monthly', { securityContext: { privileged: true } }));
  await cluster.patch(privileged, { metadata: { labels: { odd: 'yes' } } });
  await cluster.apply(cronJob('late', 'innocent'));
  expect(await coverageOf('late')).toEqual({
    'CronJob innocent': 'it has no report',
    'CronJob monthly': 'it has changed since its audit',
  });
  const keys = ['monthly', 'innocent'].map((name) => ({ kind: 'CronJob', namespace: 'late', name }));
  const body = JSON.stringify({ version: 1, cluster: cluster.name, keys });
  await host.invoke('audit-configs', { Records: [{ messageId: '1', body, attributes: { MessageGroupId: 'rig' } }] });

  const reports = await reportsIn(cluster, 'late');
  const { 'cronjob-monthly': failed, 'cronjob-innocent': innocent } = reports;
  const cause = expect.stringMatching(/policy\.picky\.rego:\d+: eval_conflict/);
  expect(idsOf(failed)).toEqual(expect.arrayContaining(['KSV017', 'sound']));
  expect([failed.metadata.labels[FAILURE], failed.metadata.annotations]).toEqual([
    'InvalidPolicy',
    { [FAILURE]: cause },
  ]);
  expect(idsOf(innocent)).toEqual(expect.arrayContaining(['picky', 'sound']));
  expect(await coverageOf('late')).toEqual({ 'CronJob innocent': 'current', 'CronJob monthly': cause });
  expect(await eventsIn(cluster, 'late')).toEqual([cause]);
  expect(await doctor(config)).toMatchObject({
    code: 1,
    stdout: expect.stringContaining('a custom policy failed on CronJob late/monthly'),
  });
  await host.watch();
  await expect.poll(status).toEqual([cause]);
  await settle();
  expect(await reportsIn(cluster, 'late')).toEqual(reports);

  await cluster.patch(privileged, { metadata: { labels: null } });
  await expect.poll(() => coverageOf('late')).toEqual({ 'CronJob innocent': 'current', 'CronJob monthly': 'current' });
  expect((await reportsIn(cluster, 'late'))['cronjob-monthly'].metadata.annotations).toBeUndefined();
  await expect.poll(status).toEqual([]);

  await cluster.apply(policies('late', { 'policy.half.kinds': 'CronJob' }));
  await expect.poll(status).toEqual([expect.stringContaining('refused: policy.half.kinds has no')]);
});

it('gives the built-in findings when the policies time out, and tries those again in an hour', async () => {
  await cluster.apply(policies('slow', policy('house', 'Pod')));
  let skippedMs = 0;
  host = await startHost([cluster], { config: auditsIn('slow'), runtime: { now: () => Date.now() + skippedMs } });
  await settle();
  const { trivy } = host.runtime;
  const run = trivy.run.bind(trivy);
  // As if the machine had killed Trivy for its memory, which no policy can be relied on to cause.
  trivy.run = (each) =>
    each.args.includes('--config-check=rego') ? Promise.reject(new TrivyError('', 'SIGKILL')) : run(each);
  await cluster.apply(pod('slow', 'api'));
  const report = async () => (await reportsIn(cluster, 'slow'))['pod-api'];

  await settle();
  const degraded = await report();
  expect([idsOf(degraded).includes('KSV014'), degraded.metadata.labels[FAILURE]]).toEqual([true, 'PolicyTooSlow']);

  trivy.run = run;
  await settle();
  expect(await report()).toEqual(degraded);
  skippedMs = 3_600_000;
  await settle();
  expect([idsOf(await report()), await coverageOf('slow')]).toEqual([
    [...idsOf(degraded), 'house'],
    { 'Pod api': 'current' },
  ]);
});

it("audits what no controller's report stands for", async () => {
  const selector = { matchLabels: { app: 'api' }, matchExpressions: [{ key: 'canary', operator: 'DoesNotExist' }] };
  const api = await cluster.apply(workload('ReplicaSet', 'stray', 'api', { spec: { selector } }));
  const monthly = await cluster.apply(cronJob('stray', 'monthly'));
  const [owner] = ownedBy(api);
  const claiming = (name, reference, labels = { app: 'api' }, more = {}) =>
    pod('stray', name, { labels, ownerReferences: [reference], ...more });
  const job = (name, reference) => ({
    ...{ apiVersion: 'batch/v1', kind: 'Job' },
    metadata: { namespace: 'stray', name, ownerReferences: [reference] },
    spec: monthly.spec.jobTemplate.spec,
  });
  await Promise.all(
    [
      claiming('genuine', owner, undefined, { generateName: 'api-' }),
      claiming('missing', { ...owner, name: 'no/such' }),
      claiming('replaced', { ...owner, uid: 'earlier' }),
      claiming('unselected', owner, { app: 'other' }),
      claiming('canary', owner, { app: 'api', canary: 'yes' }),
      claiming('disguised', owner, {}, { generateName: 'api-' }),
      job('monthly-29000000', ownedBy(monthly)[0]),
      job('forged', { ...ownedBy(monthly)[0], name: 'none' }),
    ].map(cluster.apply),
  );
  const config = auditsIn('stray', { kinds: ['Pod', 'ReplicaSet', 'Job', 'CronJob'] });
  host = await startAshore([cluster], { config });

  const atOnce = ['cronjob-monthly', 'job-forged', 'pod-canary', 'pod-missing', 'pod-replaced', 'pod-unselected'];
  await expect.poll(() => namesIn(cluster, 'stray')).toEqual([...atOnce, 'replicaset-api']);
  expect(Object.entries(await coverageOf('stray')).filter(([, state]) => state !== 'current')).toEqual([
    ['Pod disguised', 'it has no report'],
  ]);
  await settle();
  expect(new Set(Object.values(await coverageOf('stray')))).toEqual(new Set(['current']));

  await cluster.delete(api);
  await expect.poll(() => namesIn(cluster, 'stray')).toEqual([...atOnce, 'pod-disguised', 'pod-genuine'].sort());
});

it("keeps an old ReplicaSet's report for as long as one of its pods may run", async () => {
  const deployment = await cluster.apply(
    workload('Deployment', 'stuck', 'api', { metadata: { annotations: revision(3) } }),
  );
  const [evicted, old] = await Promise.all(
    [1, 2, 3].map((number) =>
      cluster.apply(
        workload('ReplicaSet', 'stuck', `api-${number}`, {
          metadata: { annotations: revision(number), ownerReferences: ownedBy(deployment) },
        }),
      ),
    ),
  );
  const podOf = (owner) => {
    const { name, labels } = owner.metadata;
    return pod(
      'stuck',
      `${name}-x`,
      { labels, generateName: `${name}-`, ownerReferences: ownedBy(owner) },
      { nodeName: 'a' },
    );
  };
  await cluster.apply({ ...podOf(evicted), status: { phase: 'Failed' } });
  const serving = await cluster.apply(podOf(old));
  host = await startAshore([cluster], { config: auditsIn('stuck') });
  const both = ['replicaset-api-2', 'replicaset-api-3'];
  await expect.poll(() => namesIn(cluster, 'stuck')).toEqual(both);
  await settle();
  expect(await coverageOf('stuck')).toEqual({ 'ReplicaSet api-2': 'current', 'ReplicaSet api-3': 'current' });

  const { queues } = host.runtime;
  const timers = [];
  queues.sendAt = async (at, envelopes) => void timers.push(...envelopes.map((envelope) => ({ at, ...envelope })));
  await cluster.kubectl(['delete', 'pod', '-n', 'stuck', serving.metadata.name, '--grace-period=600', '--wait=false']);
  await cluster.patch(old, { spec: { replicas: 0 } });
  const stopsAt = Date.parse((await cluster.refresh(serving)).metadata.deletionTimestamp);
  await expect.poll(() => timers.map(({ at }) => at)).toEqual([stopsAt + 5000]);
  expect(await namesIn(cluster, 'stuck')).toEqual(both);

  await cluster.delete(serving);
  await queues.send(timers);
  await expect.poll(() => namesIn(cluster, 'stuck')).toEqual(['replicaset-api-3']);
});

it('counts every pod that stands alone, also when they are too many to read one by one', async () => {
  const names = Array.from({ length: 60 }, (_, at) => `alone-${at}`);
  await Promise.all(names.map((name) => cluster.apply(pod('many', name))));
  host = await startHost([cluster], { config: auditsIn('many', { kinds: ['Pod'] }) });

  expect(await coverageOf('many')).toEqual(
    Object.fromEntries(names.map((name) => [`Pod ${name}`, 'it has no report'])),
  );
});

it('audits a pod again when a field changes that its outline leaves out', async () => {
  const made = await cluster.apply(pod('edited', 'alone'));
  host = await startAshore([cluster], { config: auditsIn('edited', { kinds: ['Pod'] }) });
  await expect.poll(() => coverageOf('edited')).toEqual({ 'Pod alone': 'current' });
  const [before] = await cluster.list(CONFIG_AUDIT_REPORTS, 'edited');

  await cluster.patch(made, { spec: { activeDeadlineSeconds: 600 } });

  await expect.poll(() => coverageOf('edited')).toEqual({ 'Pod alone': 'current' });
  expect((await cluster.refresh(before)).metadata.labels).not.toEqual(before.metadata.labels);
});

it('names the cause of each gap', async () => {
  await Promise.all([service('gaps', 'front'), service('elsewhere', 'front')].map(cluster.apply));
  host = await startHost([cluster], { config: auditsIn('gaps') });
  await settle();
  const count = { 'count/configauditreports.aquasecurity.github.io': '1' };
  await cluster.apply({
    ...{ apiVersion: 'v1', kind: 'ResourceQuota', metadata: { namespace: 'gaps', name: 'tight' } },
    ...{ spec: { hard: count }, status: { hard: count, used: count } },
  });
  await cluster.apply(service('gaps', 'back'));
  await cluster.apply(policies('gaps', policy('untried', 'Service')));

  expect([await coverageOf('gaps'), await coverageOf('elsewhere')]).toEqual([
    {
      'Service back': 'the ResourceQuota gaps/tight allows no more reports',
      'Service front': 'its report was made under other policies or settings',
    },
    { 'Service front': 'the setting audits.namespaces leaves its namespace out' },
  ]);
});

/** What Trivy says of an object as the API server holds it, given these Rego files. */
async function trivyOn(object, files, flags = []) {
  const dir = tempDir();
  writeFileSync(join(dir, 'object.json'), JSON.stringify(await cluster.refresh(object)));
  const checks = tempDir();
  for (const [at, text] of files.entries()) writeFileSync(join(checks, `${at}.rego`), text);
  const offline = ['--skip-check-update', '--skip-version-check', '--disable-telemetry', '--quiet'];
  const own = [`--config-check=${checks}`, '--check-namespaces=custom', `--cache-dir=${tempDir()}`, ...flags];
  const { Results } = JSON.parse(await output('trivy', ['config', ...offline, ...own, '--format=json', dir]));
  return Results[0].Misconfigurations.map(({ Message }) => Message).sort();
}
const messagesOf = ({ report }) => report.checks.flatMap(({ messages }) => messages).sort();

it("counts a library with a built-in check's data, though there is no policy", async () => {
  const library = 'package ksv0125\ntrusted_registries := ["example.invalid"]';
  const api = await cluster.apply(pod('data', 'api'));
  host = await startHost([cluster], { config: auditsIn('data') });
  const report = async () => (await reportsIn(cluster, 'data'))['pod-api'];
  await settle();
  expect(idsOf(await report())).toContain('KSV125');

  await cluster.apply(policies('data', { 'library.registries.rego': library }));
  await settle();

  expect(idsOf(await report())).not.toContain('KSV125');
  expect(messagesOf(await report())).toEqual(await trivyOn(api, [library]));
});

it("gives a policy the cluster's version and the fields that it names, and follows their changes", async () => {
  const { gitVersion } = JSON.parse(await cluster.kubectl(['get', '--raw', '/version']));
  const version = /\d+\.\d+\.\d+/.exec(gitVersion)[0];
  const rego = `package custom
__rego_metadata__ := {"id": "sees", "title": "Sees", "severity": "LOW"}
deny[msg] { msg := sprintf("version %s", [data.k8s.version]) }
deny[msg] { msg := sprintf("created %s", [input.metadata.creationTimestamp]) }
deny[msg] { msg := sprintf("qos %s %s", [input.status.qosClass, input.status.phase]) }`;
  await cluster.apply(policies('input', { 'policy.sees.kinds': 'Pod', 'policy.sees.rego': rego }));
  const api = await cluster.apply(pod('input', 'api'));
  host = await startAshore([cluster], { config: auditsIn('input') });
  const messages = async () => Object.values(await reportsIn(cluster, 'input')).flatMap(messagesOf);
  await expect.poll(messages).toEqual(expect.arrayContaining(['qos BestEffort Pending', `version ${version}`]));

  await cluster.patch(api, { status: { phase: 'Running' } }, 'status');

  await expect.poll(messages).toEqual(await trivyOn(api, [rego], [`--k8s-version=${version}`]));
  expect([await coverageOf('input'), await eventsIn(cluster, 'input')]).toEqual([{ 'Pod api': 'current' }, []]);
});

it('warns of a policy that can find nothing, until extraKinds adds its kind', async () => {
  const nosy = policy('nosy', 'Service', 'data.inventory.namespace[_]');
  await cluster.apply(policies('idle', { ...policy('ha', 'Deployment'), ...nosy }));
  await Promise.all([workload('Deployment', 'idle', 'api'), service('idle', 'front')].map(cluster.apply));
  const config = auditsIn('idle');
  host = await startHost([cluster], { config });
  await settle();
  await host.stop();

  const never = 'policy.ha.rego never runs on Deployment, which is not audited';
  expect((await eventsIn(cluster, 'idle')).sort()).toEqual([
    expect.stringContaining('InputNotAvailable policies: policy.nosy.rego reads data.inventory.namespace'),
    expect.stringContaining(`KindNotAudited policies: ${never}; add Deployment to audits.extraKinds`),
  ]);
  expect(await doctor(config)).toMatchObject({ code: 0, stdout: expect.stringContaining(never) });

  host = await startHost([cluster], { config: auditsIn('idle', { extraKinds: ['deployments'] }) });
  await settle();
  const reports = await reportsIn(cluster, 'idle');
  expect(Object.keys(reports)).toEqual(['deployment-api', 'service-front']);
  expect(idsOf(reports['deployment-api'])).toContain('ha');
});
