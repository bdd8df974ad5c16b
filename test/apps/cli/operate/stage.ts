import { createServer } from 'node:http';
import { join } from 'node:path';
import { json } from 'node:stream/consumers';
import { CloudFormationClient, CreateStackCommand } from '@aws-sdk/client-cloudformation';
import { CreateQueueCommand } from '@aws-sdk/client-sqs';
import { SSMClient } from '@aws-sdk/client-ssm';
import { startEmbeddedSqs } from '../../../../lib/apps/host/embedded-sqs.ts';
import { EventSourceMapping, invocationOf } from '../../../../lib/apps/host/event-source-mapping.ts';
import { awsRuntime } from '../../../../lib/apps/lambda/aws-runtime.ts';
import { WAKE, WORK_QUEUES } from '../../../../lib/apps/registry/functions.ts';
import { credentialsName, entryName, Parameters, SETTINGS_NAME } from '../../../../lib/clients/fleet/parameters.ts';
import {
  deadLetterQueue,
  TIMER_DEAD_LETTER_QUEUE,
  TIMER_QUEUE,
  workQueue,
} from '../../../../lib/clients/queue/queues.ts';
import { InMemoryMetrics } from '../../../../lib/clients/telemetry/in-memory-metrics.ts';
import { createLog } from '../../../../lib/clients/telemetry/log.ts';
import { freePort, listenOnLoopback, onStop, startProcess } from '../../../rig/processes.ts';

const STACK = 'ashore-test';
const HISTORY_BUCKET = `${STACK}-history`;
const FLEET_PATH = '/ashore/test';
/** What the embedded SQS reports for every message. */
const SENDER_ID = '000000000000';

/**
 * The stage `test`, on loopback: moto for CloudFormation, SSM and S3, the embedded SQS, and the real handlers with
 * the runtime that they have on Lambda. moto runs no function, so Lambda is answered here, as in a new account.
 */
export async function startStage(cluster, trivyEnv) {
  const port = await freePort();
  const moto = startProcess(join(import.meta.dirname, '../../../../.checks/bin/moto_server'), [
    '-H',
    '127.0.0.1',
    '-p',
    String(port),
  ]);
  await moto.until(() => fetch(`http://127.0.0.1:${port}/moto-api/`));
  const sqs = await startEmbeddedSqs();
  onStop(sqs.stop);
  Object.assign(process.env, { AWS_ENDPOINT_URL: `http://127.0.0.1:${port}`, AWS_ENDPOINT_URL_SQS: sqs.endpoint });

  const template = {
    Resources: {
      Store: { Type: 'AWS::S3::Bucket', Properties: { BucketName: STACK } },
      History: { Type: 'AWS::S3::Bucket', Properties: { BucketName: HISTORY_BUCKET } },
    },
    Outputs: {
      StoreBucket: { Value: STACK },
      HistoryBucket: { Value: HISTORY_BUCKET },
      FleetPath: { Value: FLEET_PATH },
    },
  };
  await new CloudFormationClient().send(
    new CreateStackCommand({ StackName: STACK, TemplateBody: JSON.stringify(template) }),
  );
  const queueNames = WORK_QUEUES.flatMap(({ name }) => [workQueue(name), deadLetterQueue(name)]);
  for (const name of [TIMER_QUEUE, TIMER_DEAD_LETTER_QUEUE, ...queueNames]) {
    const Attributes = { VisibilityTimeout: '600', ...(name.endsWith('.fifo') && { FifoQueue: 'true' }) };
    await sqs.client.send(new CreateQueueCommand({ QueueName: `${STACK}-${name}`, Attributes }));
  }

  const ssm = new SSMClient();
  const parameters = new Parameters(ssm, FLEET_PATH);
  async function register(name, senderRoleId) {
    await parameters.write(entryName(name), { version: 1, server: cluster.server, ca: cluster.ca, senderRoleId });
    for (const queue of WORK_QUEUES)
      await parameters.write(credentialsName(queue.name, name), { token: cluster.token });
  }
  await register(cluster.name, SENDER_ID);
  await parameters.write(SETTINGS_NAME, { feeds: { kev: 'off', epss: 'off' } });

  const env = {
    ...process.env,
    ...trivyEnv,
    ASHORE_SERVICE: STACK,
    ASHORE_QUEUE_URL_PREFIX: `${sqs.urlPrefix}${STACK}-`,
    ASHORE_BUCKET: STACK,
    ASHORE_HISTORY_BUCKET: HISTORY_BUCKET,
    ASHORE_FLEET_PATH: FLEET_PATH,
    ASHORE_FUNCTION_ROLE_IDS: 'AROAFUNCTIONS',
  };
  const stopped = new AbortController();
  const log = createLog((...line) => process.env.SHOW_LOGS && console.log(...line));
  const runtime = { ...awsRuntime(env), log, metrics: new InMemoryMetrics(), shutdown: stopped.signal };

  const handlerOf = async (name) => (await import(`../../../../functions/${name}.ts`)).handler;
  const polling = [...WORK_QUEUES, WAKE].map(async (queue) => {
    const queueName = queue === WAKE ? TIMER_QUEUE : workQueue(queue.name);
    const mapping = { ...queue, queueName, handler: await handlerOf(queue.name), concurrency: 2 };
    await new EventSourceMapping(mapping, sqs.client, runtime).run(stopped.signal);
  });
  onStop(async () => {
    stopped.abort();
    await Promise.all(polling);
  });

  const EventSourceMappings = [...WORK_QUEUES, WAKE].map(({ name }) => ({
    FunctionArn: `arn:aws:lambda:us-east-1:123456789012:function:${STACK}-${name}`,
    ScalingConfig: { MaximumConcurrency: 10 },
  }));
  const lambda = createServer(async (request, response) => {
    if (request.url.includes('/account-settings'))
      return response.end('{"AccountLimit":{"UnreservedConcurrentExecutions":10}}');
    if (request.url.includes('/event-source-mappings')) return response.end(JSON.stringify({ EventSourceMappings }));
    const name = request.url.split('/')[3].slice(STACK.length + 1);
    try {
      response.end(
        JSON.stringify(await (await handlerOf(name))(await json(request), invocationOf(runtime, name, 300))),
      );
    } catch (error) {
      response
        .writeHead(200, { 'x-amz-function-error': 'Unhandled' })
        .end(JSON.stringify({ errorMessage: error.message }));
    }
  });
  process.env.AWS_ENDPOINT_URL_LAMBDA = `http://127.0.0.1:${await listenOnLoopback(lambda)}`;
  return { runtime, ssm, parameters, sqs: sqs.client, register, flags: ['--stage', 'test'] };
}
