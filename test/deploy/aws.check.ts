import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { GetFunctionConfigurationCommand, LambdaClient } from '@aws-sdk/client-lambda';
import { GetParametersByPathCommand, SSMClient } from '@aws-sdk/client-ssm';
import { beforeAll, expect, it } from 'vitest';
import { parse, parseAllDocuments } from 'yaml';
import { startEmbeddedSqs } from '../../lib/apps/host/embedded-sqs.ts';
import { EventSourceMapping } from '../../lib/apps/host/event-source-mapping.ts';
import { CLUSTER_QUEUES } from '../../lib/apps/registry/functions.ts';
import { entrySchema } from '../../lib/clients/fleet/entry.ts';
import { ssmFleet } from '../../lib/clients/fleet/ssm.ts';
import { KubeReader } from '../../lib/clients/kube/reader.ts';
import { CONFIG_MAPS } from '../../lib/clients/kube/resources.ts';
import { createLog } from '../../lib/clients/telemetry/log.ts';
import { SETTINGS_CONFIG_MAP } from '../../lib/core/settings/settings.ts';
import { SCANS } from '../../lib/features/scans/api.ts';
import { clusterPolicy, HOME, KYVERNO_CRDS, LEGACY, operatorOutput, source } from '../features/exceptions/fixtures.ts';
import { CLEAN } from '../features/scans/fixtures.ts';
import { DATABASE_CRD, installed, NOTHING, watcher } from '../features/watchers/fixtures.ts';
import { ashore, reconcileOnce, tempFile } from '../rig/ashore.ts';
import { startCluster } from '../rig/cluster.ts';
import { writeKubeconfig } from '../rig/control-plane.ts';
import { runningPod, workload } from '../rig/objects.ts';
import { freePort, onStop, run } from '../rig/processes.ts';
import { startRegistry } from '../rig/registry.ts';
import { FORWARDER, helmEnvironment, installChart, named, startFunction, startPod } from './artifacts.ts';
import { eksAuthenticatorFlag, startMoto, TOOLS } from './moto.ts';
import { startPodIdentity } from './pod-identity.ts';
import { buildService, deployTo, osls, sendersOf, trustOf } from './service.ts';

const [OWN, OTHER] = ['123456789012', '444455556666'];
const IMAGE = ['--image', 'registry.example/ashore:1'];
const TEMPLATE = '.serverless/cloudformation-template-update-stack.json';

let moto, service, lab, stage, deadServer;

const cluster = (...args: string[]) => ashore(['cluster', ...args, '--stage=test'], helmEnvironment());
const succeeds = async (...args: string[]) => {
  const result = await cluster(...args);
  expect(result.code, result.stderr).toBe(0);
  return result;
};
const entryOf = (name: string) => stage.parameters.read(`clusters/${name}`, entrySchema);
const parameters = async () =>
  (
    await new SSMClient().send(
      new GetParametersByPathCommand({ Path: '/ashore/test', Recursive: true, MaxResults: 10 }),
    )
  ).Parameters;

const senders = (name: string) => sendersOf(stage, name);

beforeAll(async () => {
  [moto, lab, service] = await Promise.all([
    startMoto(),
    startCluster({
      name: 'lab',
      crds: [DATABASE_CRD, ...KYVERNO_CRDS],
      controllers: ['serviceaccount-token'],
      apiServerFlags: [await eksAuthenticatorFlag()],
    }),
    buildService(),
  ]);
  deadServer = { server: `https://127.0.0.1:${await freePort()}`, ca: lab.ca };
});

it('packages with no AWS, in a VPC too, and passes cfn-lint', async () => {
  const file = join(service, 'serverless.yml');
  const original = readFileSync(file, 'utf8');
  writeFileSync(
    file,
    original.replace(/^ {2}# (prod:| {2}.*)$/gm, (_, line) => `  ${line.replace('prod', 'test')}`),
  );
  await osls(service, 'package');
  writeFileSync(file, original);

  const { Resources, Parameters } = JSON.parse(readFileSync(join(service, TEMPLATE), 'utf8'));
  expect(Resources.CleanupLambdaFunction.Properties.VpcConfig.SubnetIds).toContain(Parameters.FirstSubnet.Default);
  expect(Parameters.AlarmAddress.Default).toBe('platform@example.com');
  expect(await run(join(TOOLS, 'cfn-lint'), [join(service, TEMPLATE)])).toMatchObject({ code: 0, stdout: '' });
});

it('deploys', async () => {
  const config = tempFile(
    'config',
    `[default]\n[profile other]\nrole_arn = arn:aws:iam::${OTHER}:role/admin\ncredential_source = Environment\n`,
  );
  process.env.AWS_CONFIG_FILE = config;
  stage = await deployTo(moto, service);

  expect(stage.stack.output('FleetPath')).toBe('/ashore/test');
  expect((await succeeds('list')).stdout).toContain('The fleet is empty');
});

it('turns on only what a new cluster and its fleet can use, and keeps to that', async () => {
  const plain = await startCluster({ name: 'plain', crds: [], controllers: ['serviceaccount-token'] });
  const add = (...more: string[]) =>
    succeeds('add', 'plain', '--kubeconfig', plain.adminKubeconfig, '--no-wait', ...IMAGE, ...more);
  const settings = async () => parse((await plain.kube.get(CONFIG_MAPS, SETTINGS_CONFIG_MAP)).data['config.yaml']);
  const granted = () => plain.kubectl(['get', 'clusterroles,roles', '-A', '-l', 'ashore.dev/installed', '-o', 'yaml']);
  const namespaces = () => plain.kubectl(['get', 'namespaces', '-o', 'name']);
  const off = { mode: 'off' };

  const operator = await plain.apply(workload('Deployment', 'security', 'trivy-operator'));
  const beside = await add('--print-values');
  expect(parse(beside.stdout).settings.reports).toEqual({ kinds: [] });
  expect(beside.stderr).toContain('no kind of report is on: trivy-operator runs as Deployment security/trivy-operator');
  await succeeds('remove', 'plain', '--abandon');
  await plain.delete(operator);

  const printed = await add('--print-values');
  expect(parse(printed.stdout, { version: '1.1' }).settings).toMatchObject({
    watchers: off,
    labelRules: off,
    exceptions: off,
  });
  expect((await add('--print-values')).stdout).toBe(printed.stdout);

  expect((await add()).stderr).toMatch(/plain: +exceptions:\nplain: +mode: "off" +# Kyverno was not found/);
  expect(await settings()).toMatchObject({ watchers: off, labelRules: off, exceptions: off });
  expect(await granted()).toMatch(/containerimagescans.*configauditreports/s);
  expect((await settings()).reports.kinds).toHaveLength(6);
  expect(await granted()).toContain('- vulnerabilityreports');
  expect(await granted()).not.toMatch(/- (sbom|exposedsecret)reports/);
  expect(await granted()).not.toMatch(/webhookconfigurations|skr-webhook|clusterpolicies/);
  expect(await namespaces()).not.toMatch(/kyma|webhook/);

  await add('--values', tempFile('plain.yaml', 'settings:\n  labelRules: {admission: true}\n'));
  expect(await settings()).toMatchObject({ watchers: off, exceptions: off });
  expect(await granted()).toContain('mutatingwebhookconfigurations');
  expect((await namespaces()).match(/kyma-system|ashore-webhook/g)).toEqual(['ashore-webhook']);

  // Changed through Helm, behind the command's back.
  await installChart(plain, { ...parse(printed.stdout), settings: { watchers: off } });
  await add();
  expect(await settings()).not.toHaveProperty('exceptions');

  // As an earlier release registered it.
  await stage.parameters.write('clusters/plain', { ...(await entryOf('plain')), startingSettings: undefined });
  expect(parse((await add('--print-values')).stdout)).not.toHaveProperty('settings');
  await succeeds('remove', 'plain', '--kubeconfig', plain.adminKubeconfig);
  await plain.stopApiServer();
});

it("recreates a pod that started before its Pod Identity, and warns of a new account's concurrency", async () => {
  const early = await startCluster({
    name: 'early',
    crds: [],
    controllers: ['deployment', 'replicaset'],
    apiServerFlags: [await eksAuthenticatorFlag()],
  });
  const podIdentity = await startPodIdentity(early);
  podIdentity.podsToMiss = 1;
  const { arn } = moto.addEksCluster('early', OWN, early).cluster;
  const add = () => succeeds('add', 'early', '--eks', arn, '--sender=pod-identity', '--no-wait', ...IMAGE);

  moto.account.UnreservedConcurrentExecutions = 10;
  const { stderr } = await add();
  moto.account.UnreservedConcurrentExecutions = 1000;
  expect(stderr).toMatch(/^warning: ashore-test may start 160 invocations at once, and its account allows 10 /);
  expect(stderr).toContain("ashore-system/ashore-forwarder started without Pod Identity's credentials");
  expect(await podIdentity.injected('ashore-system')).toEqual([false, true]);

  expect((await add()).stderr).not.toMatch(/warning|recreating/);
  await succeeds('remove', 'early');
  await early.stopApiServer();
});

it('joins a cluster and waits for its heartbeat, and changes nothing the second time', async () => {
  const values = tempFile(
    'lab.yaml',
    'settings:\n  audits: {kinds: [Pod]}\n  labelRules: {mode: off}\n  watchers: {mode: enforce}\n',
  );
  const adding = cluster(
    'add',
    'lab',
    '--kubeconfig',
    lab.adminKubeconfig,
    '--values',
    values,
    '--timeout=150s',
    ...IMAGE,
  );
  const failure = adding.then(({ stderr }) => Promise.reject(new Error(stderr)));
  await Promise.race([failure, expect.poll(() => lab.refresh(FORWARDER)).toBeDefined()]);

  const { data } = await lab.refresh(named('v1', 'Secret', 'ashore-system', 'ashore-aws'));
  const env = Object.fromEntries(Object.entries(data).map(([name, value]) => [name, atob(value)]));
  // Not moto's queues: it would answer each message by starting the function in Docker.
  const sqs = await startEmbeddedSqs();
  onStop(sqs.stop);
  process.env.AWS_ENDPOINT_URL_SQS = sqs.endpoint;
  const prefix = sqs.urlPrefix;
  const forwarder = await startPod(lab, await lab.refresh(FORWARDER), join(service, 'dist/forwarder'), {
    env,
    args: [`--queue-url-prefix=${prefix}`],
  });
  const deployed = await new LambdaClient().send(
    new GetFunctionConfigurationCommand({ FunctionName: 'ashore-test-cleanup' }),
  );
  const variables = { ...process.env, ...deployed.Environment.Variables, ASHORE_QUEUE_URL_PREFIX: prefix };
  const { invoke } = await startFunction(join(service, 'dist/functions/cleanup.zip'), 300, variables);
  // The emulator knows no senders.
  const [{ UserId: SenderId }] = await senders('lab');
  const handler = ({ Records }) =>
    invoke({ Records: Records.map((record) => ({ ...record, attributes: { ...record.attributes, SenderId } })) });
  const stopped = new AbortController();
  const mapping = {
    name: 'cleanup',
    queueName: 'cleanup.fifo',
    handler,
    timeoutSeconds: 300,
    batchSize: 10,
    concurrency: 1,
  };
  void new EventSourceMapping(mapping, sqs.client, { queues: sqs.queues, log: createLog(console.log) }).run(
    stopped.signal,
  );
  const added = await adding;
  stopped.abort();
  await forwarder.stop();
  expect(added, added.stderr).toMatchObject({
    code: 0,
    stdout: '',
    stderr: expect.stringContaining('lab: joined: forwarder'),
  });
  expect(added.stderr).not.toContain(env.AWS_SECRET_ACCESS_KEY);

  const member = await ssmFleet(new SSMClient(), '/ashore/test', []).member('lab');
  const settings = await new KubeReader(member.connect('cleanup')).get(CONFIG_MAPS, SETTINGS_CONFIG_MAP);
  expect(parse(settings.data['config.yaml'])).toMatchObject({ labelRules: { mode: 'off' } });

  const versions = () =>
    lab.kubectl([
      'get',
      'deploy,cm,sa,secret',
      '-A',
      '-l',
      'ashore.dev/installed',
      '-o',
      'jsonpath={.items[*].metadata.resourceVersion}',
    ]);
  const before = [await versions(), await parameters()];
  expect((await succeeds('add', 'lab', '--kubeconfig', lab.adminKubeconfig)).stderr).toContain('already registered');
  expect([await versions(), await parameters()]).toEqual(before);
  expect(JSON.parse((await succeeds('list', '--json')).stdout).clusters).toMatchObject([
    { name: 'lab', server: lab.server, lastHeartbeat: expect.any(String) },
  ]);
});

it('refuses a second name for a cluster, and a second cluster for a name', async () => {
  const twice = await cluster('add', 'again', '--kubeconfig', lab.adminKubeconfig, '--context=lab', ...IMAGE);
  const elsewhere = writeKubeconfig([{ name: 'lab', server: deadServer.server, ca: 'another', token: 'none' }]);
  const taken = await cluster('add', 'lab', '--kubeconfig', elsewhere, ...IMAGE);

  expect(twice).toMatchObject({ code: 1, stderr: expect.stringContaining('has joined as "lab"') });
  expect(taken).toMatchObject({ code: 1, stderr: expect.stringContaining(`the name belongs to ${lab.server}`) });
  expect(await senders('again')).toEqual([]);
});

it('removes it, with its webhook, and lists what stays until told to delete it', async () => {
  const image = await (await startRegistry()).push('shop/api', CLEAN);
  const foreign = operatorOutput('theirs', 'no-host-network', ['web*'], { labels: {} });
  for (const object of [
    watcher('db'),
    clusterPolicy('no-host-network'),
    source('api', ['no-host-network']),
    foreign,
    runningPod('shop', 'api', { app: image }),
  ])
    await lab.apply(object);
  await reconcileOnce([lab]);
  expect((await installed(lab)).configuration).toBeDefined();

  const { stderr } = await succeeds('remove', 'lab', '--kubeconfig', lab.adminKubeconfig);
  expect(stderr).toMatch(
    /these stay.*1 ContainerImageScan, 1 ConfigAuditReport, 1 VulnerabilityReport, 1 ClusterVulnerabilityReport\n.*in force.*\n.*kyverno.io policy-exceptions\/api\n/,
  );
  expect([await installed(lab), await senders('lab'), await parameters()]).toEqual([NOTHING, [], []]);
  expect(
    await lab.kubectl([
      'get',
      'clusterroles,clusterrolebindings,roles,rolebindings,secrets,sa,deploy,cm,leases',
      '-A',
      '-o',
      'name',
    ]),
  ).not.toMatch(/ashore|skr-webhook/);

  await succeeds(
    'remove',
    'lab',
    '--kubeconfig',
    lab.adminKubeconfig,
    '--context=lab',
    '--delete-reports',
    '--delete-exceptions',
  );
  expect([await lab.list(SCANS), await lab.list(LEGACY, HOME)]).toMatchObject([[], [{ metadata: { name: 'theirs' } }]]);
  expect(await lab.kubectl(['get', 'vulnerabilityreports,clustervulnerabilityreports', '-A', '-o', 'name'])).toBe('');
});

it('installs into an EKS cluster and clears it out again with AWS credentials alone', async () => {
  const main = moto.addEksCluster('main', OWN, lab);
  await succeeds('add', 'main', '--eks', main.cluster.arn, '--no-wait', ...IMAGE);
  const [{ Arn }] = await senders('main');
  const account = named('v1', 'ServiceAccount', 'ashore-system', 'ashore-forwarder');
  expect((await lab.refresh(account)).metadata.annotations['eks.amazonaws.com/role-arn']).toBe(Arn);

  await succeeds('remove', 'main');
  expect([await lab.refresh(account), main['access-entries'].size]).toEqual([undefined, 0]);
});

it('joins a file of EKS clusters for GitOps, across accounts, and removes them when they are dead', async () => {
  const [east, west] = [moto.addEksCluster('east', OWN, deadServer), moto.addEksCluster('west', OTHER, deadServer)];
  const accessRole = `arn:aws:iam::${OTHER}:role/ashore-access`;
  const file = tempFile(
    'clusters.yaml',
    JSON.stringify({
      defaults: {
        image: IMAGE[1],
        values: tempFile('values.yaml', 'settings: {watchers: {namespace: kyma-system, source: webhook}}'),
      },
      clusters: [
        { name: 'east', eks: east.cluster.arn },
        { name: 'west', eks: west.cluster.arn, awsProfile: 'other', sender: 'pod-identity', accessRole },
        { name: 'lost', eks: 'lost' },
      ],
    }),
  );
  const add = () => cluster('add', '--file', file, '--print-values', '--no-wait');
  const first = await add();
  expect(first).toMatchObject({
    code: 1,
    stderr: expect.stringMatching(/lost: there is no EKS cluster lost.*not joined: lost\n$/s),
  });

  const [[eastRole], [westRole]] = [await senders('east'), await senders('west')];
  const values = Object.fromEntries(
    parseAllDocuments(first.stdout).map((document) => [document.get('cluster'), document.toJS()]),
  );
  expect(values).toMatchObject({ east: { aws: { roleArn: eastRole.Arn }, functionTokens: false }, west: { aws: {} } });
  expect(await entryOf('east')).toMatchObject({ senderRoleId: eastRole.RoleId, eks: { arn: east.cluster.arn } });
  expect(trustOf(eastRole).Condition.StringEquals['oidc.eks.eu-west-1.amazonaws.com/id/east:sub']).toEqual([
    'system:serviceaccount:ashore-system:ashore-forwarder',
    'system:serviceaccount:kyma-system:skr-webhook',
  ]);
  expect([...east['access-entries'].values()].map(({ kubernetesGroups }) => kubernetesGroups)).toEqual(
    CLUSTER_QUEUES.map(({ name }) => [`ashore:${name}`]),
  );
  expect([...west['access-entries'].values()]).toMatchObject([
    { principalArn: accessRole, username: 'ashore:{{SessionName}}' },
  ]);
  const podRole = trustOf(westRole).Condition.ArnEquals['aws:PrincipalArn'];
  const associations = [...west['pod-identity-associations']];
  expect([podRole, westRole.Arn].map((arn) => arn.split(':')[4])).toEqual([OTHER, OWN]);
  expect(associations.map(([, each]) => [each.roleArn, each.targetRoleArn])).toEqual(
    Array(2).fill([podRole, westRole.Arn]),
  );

  expect((await add()).stderr.match(/already registered/g)).toHaveLength(2);
  expect([...west['pod-identity-associations']]).toEqual(associations);

  expect(await cluster('remove', 'west')).toMatchObject({ code: 1, stderr: expect.stringContaining('--aws-profile') });
  expect((await succeeds('remove', 'west', '--aws-profile=other')).stderr).toContain(
    'nothing in the cluster was touched',
  );
  moto.clusters.delete('east');
  expect((await succeeds('remove', 'east')).stderr).toContain('EKS no longer has it');
  expect([west['access-entries'].size, west['pod-identity-associations'].size]).toEqual([0, 0]);
  expect([await senders('east'), await senders('west'), await parameters()]).toEqual([[], [], []]);
});

it('stores the fleet settings, and prints them without passwords', async () => {
  const text =
    'hub: east\nregistries:\n  - host: Registry.Example\n    credentials: {username: robot, password: hunter2}\n';
  await succeeds('settings', tempFile('fleet.yaml', text));
  const { stdout } = await succeeds('settings');

  expect(await ssmFleet(new SSMClient(), '/ashore/test', []).settings()).toMatchObject({
    registries: [{ credentials: { password: 'hunter2' } }],
  });
  expect(parse(stdout)).toEqual({
    hub: 'east',
    registries: [{ host: 'registry.example', credentials: { username: 'robot', password: '(hidden)' } }],
  });
  expect(await cluster('settings', tempFile('fleet.yaml', stdout))).toMatchObject({
    code: 1,
    stderr: expect.stringContaining('in place of a password'),
  });
});
