import { MOST_RECEIVES, ROUTES, VISIBILITY_FACTOR, WAKE } from '../lib/functions.ts';
import { deadLetterQueue, TIMER_DEAD_LETTER_QUEUE, TIMER_QUEUE, workQueue } from '../lib/queue/queues.ts';

type Resources = Readonly<Record<string, object>>;

const LONGEST_RETENTION_SECONDS = 14 * 86_400;

const logicalId = (name: string): string => name.replace(/(?:^|-)(.)/g, (_, letter: string) => letter.toUpperCase());

function queuePair(id: string, name: string, deadName: string, timeoutSeconds: number): Resources {
  const fifo = name.endsWith('.fifo') && {
    FifoQueue: true,
    DeduplicationScope: 'messageGroup',
    FifoThroughputLimit: 'perMessageGroupId',
  };
  const queue = (queueName: string, properties: object): object => ({
    Type: 'AWS::SQS::Queue',
    Properties: {
      QueueName: { 'Fn::Join': ['-', [{ Ref: 'AWS::StackName' }, queueName]] },
      SqsManagedSseEnabled: true,
      ...fifo,
      ...properties,
    },
  });
  return {
    [`${id}DeadLetters`]: queue(deadName, { MessageRetentionPeriod: LONGEST_RETENTION_SECONDS }),
    [`${id}Queue`]: queue(name, {
      VisibilityTimeout: timeoutSeconds * VISIBILITY_FACTOR,
      RedrivePolicy: {
        deadLetterTargetArn: { 'Fn::GetAtt': [`${id}DeadLetters`, 'Arn'] },
        maxReceiveCount: MOST_RECEIVES,
      },
    }),
  };
}

/** What serverless.yml needs beside its functions. The queues follow from the features' routes. */
export const RESOURCES: Resources = Object.assign(
  {
    Store: {
      Type: 'AWS::S3::Bucket',
      Properties: {
        PublicAccessBlockConfiguration: {
          BlockPublicAcls: true,
          BlockPublicPolicy: true,
          IgnorePublicAcls: true,
          RestrictPublicBuckets: true,
        },
      },
    },
  },
  queuePair('Timer', TIMER_QUEUE, TIMER_DEAD_LETTER_QUEUE, WAKE.timeoutSeconds),
  ...ROUTES.map(({ name, timeoutSeconds }) =>
    queuePair(logicalId(name), workQueue(name), deadLetterQueue(name), timeoutSeconds),
  ),
);
