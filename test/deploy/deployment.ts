import { join } from 'node:path';
import { CreateBucketCommand, S3Client } from '@aws-sdk/client-s3';
import { SSMClient } from '@aws-sdk/client-ssm';
import { STACK } from '../../infra/stack/template.ts';
import { startEmbeddedSqs } from '../../lib/apps/host/embedded-sqs.ts';
import { EventSourceMapping } from '../../lib/apps/host/event-source-mapping.ts';
import { WAKE, WORK_QUEUES } from '../../lib/apps/registry/functions.ts';
import { Parameters } from '../../lib/clients/fleet/parameters.ts';
import { deadLetterQueue, Queues, sqsClient, TIMER_QUEUE, workQueue } from '../../lib/clients/queue/queues.ts';
import { withHistory } from '../../lib/clients/store/history.ts';
import { s3Bucket } from '../../lib/clients/store/s3.ts';
import { Store } from '../../lib/clients/store/store.ts';
import { createLog } from '../../lib/clients/telemetry/log.ts';
import { writeAdvisoryDatabase } from '../rig/advisories.ts';
import { onStop, tempDir } from '../rig/processes.ts';
import { startFunction, unpack } from './artifacts.ts';
import { builtArtifacts } from './built.ts';
import { startGateway } from './gateway.ts';
import { FLEET_PATH, permissionsOf, resolve, roleIdOf, SENDER_PERMISSIONS, SERVICE } from './template.ts';

const FUNCTIONS = [...WORK_QUEUES, WAKE];
const queueOf = (name: string) => (name === WAKE.name ? TIMER_QUEUE : workQueue(name));

/** The stack on loopback: each packaged function in a process of its own, under its role, fed from its queue. */
export async function startDeployment(
  senderIds: readonly string[],
  { moreSenderPermissions = [], trivyEnv = {} } = {},
) {
  const [sqs, dist] = await Promise.all([startEmbeddedSqs(), builtArtifacts()]);
  onStop(sqs.stop);
  const gateway = await startGateway(
    Object.fromEntries([
      ...FUNCTIONS.map(({ name }) => [roleIdOf(name), permissionsOf(name)]),
      ...senderIds.map((id) => [id, [...SENDER_PERMISSIONS, ...moreSenderPermissions]]),
    ]),
    sqs.endpoint,
  );
  const s3 = new S3Client({ endpoint: sqs.endpoint });
  for (const Bucket of ['store', 'history']) await s3.send(new CreateBucketCommand({ Bucket }));
  const queueUrlPrefix = sqs.urlPrefix.replace(sqs.endpoint, gateway.endpoint);
  const environmentOf = (id: string) => ({
    AWS_REGION: 'us-east-1',
    AWS_ENDPOINT_URL: gateway.endpoint,
    AWS_ACCESS_KEY_ID: id,
    AWS_SECRET_ACCESS_KEY: 'test',
  });

  const layer = unpack(join(dist, 'layers/trivy.zip'));
  const functions = {};
  async function coldStart(name: string) {
    const env = {
      ...resolve(STACK.environment),
      ...environmentOf(roleIdOf(name)),
      ASHORE_QUEUE_URL_PREFIX: queueUrlPrefix,
      PATH: SERVICE.functions[name].layers ? join(layer, 'bin') : tempDir(),
      TRIVY_CACHE_DIR: writeAdvisoryDatabase(),
      TRIVY_SKIP_DB_UPDATE: 'true',
      TRIVY_SKIP_JAVA_DB_UPDATE: 'true',
      ...trivyEnv,
    };
    functions[name] = await startFunction(join(dist, 'functions', `${name}.zip`), SERVICE.functions[name].timeout, env);
  }
  await Promise.all(FUNCTIONS.map(({ name }) => coldStart(name)));

  const crashes: unknown[] = [];
  const stopped = new AbortController();
  const runtime = { queues: sqs.queues, log: createLog((_level, ...entry) => void crashes.push(entry)) };
  const polling = FUNCTIONS.map(({ name, timeoutSeconds, batchSize }) => {
    const handler = ({ Records }) => functions[name].invoke({ Records: Records.map(gateway.signed) });
    const mapping = { name, queueName: queueOf(name), handler, timeoutSeconds, batchSize, concurrency: 2 };
    return new EventSourceMapping(mapping, sqs.client, runtime).run(AbortSignal.any([stopped.signal]));
  });
  onStop(() => {
    stopped.abort();
    return Promise.all(polling);
  });

  const depths = async (names: readonly string[], queueName: (name: string) => string) => {
    const all = await Promise.all(names.map(async (name) => [name, await sqs.depth(queueName(name))]));
    return Object.fromEntries(all.filter(([, depth]) => depth > 0));
  };
  const names = WORK_QUEUES.map(({ name }) => name);
  return {
    dist,
    gateway,
    functions,
    crashes,
    /** For a function to forget what it has cached. */
    coldStart,
    queueUrlPrefix,
    /** As `cleanup` sends. */
    queues: new Queues(
      sqsClient({
        endpoint: gateway.endpoint,
        credentials: { accessKeyId: roleIdOf('cleanup'), secretAccessKey: 'test' },
      }),
      queueUrlPrefix,
    ),
    environmentOf,
    store: new Store(withHistory(s3Bucket(s3, 'store'), s3Bucket(s3, 'history'))),
    parameters: new Parameters(new SSMClient({ endpoint: gateway.endpoint }), FLEET_PATH),
    backlog: () => depths(names, workQueue),
    timers: () => sqs.depth(TIMER_QUEUE),
    deadLetters: () => depths(names, deadLetterQueue),
  };
}
