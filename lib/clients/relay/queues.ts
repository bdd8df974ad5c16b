// Makes and deletes the relay's queues.

import { randomBytes } from 'node:crypto';
import { CreateQueueCommand, DeleteQueueCommand, paginateListQueues, QueueDoesNotExist } from '@aws-sdk/client-sqs';
import pLimit from 'p-limit';
import type { Queues } from '../queue/queues.ts';
import { QUEUE_ATTRIBUTES, REPLY_QUEUES } from './protocol.ts';

/** An instance takes a new queue after this long, so one of twice the age has been abandoned. */
export const REPLY_QUEUE_MS = 3_600_000;

const fullName = (queues: Queues, name: string): string => queues.url(name).replace(/.*\//, '');

export const isMissingQueue = (error: unknown): boolean => error instanceof QueueDoesNotExist;

/** It is no error if the queue is there. */
export async function createQueue(queues: Queues, name: string): Promise<void> {
  await queues.client.send(new CreateQueueCommand({ QueueName: fullName(queues, name), Attributes: QUEUE_ATTRIBUTES }));
}

export async function deleteQueue(queues: Queues, name: string): Promise<void> {
  await queues.client
    .send(new DeleteQueueCommand({ QueueUrl: queues.url(name) }))
    .catch((error: unknown) => (isMissingQueue(error) ? undefined : Promise.reject(error)));
}

/** A function may read only the queues that start with its name. The time is for `removeAbandonedQueues`. */
export const replyQueue = (functionName: string, now: number): string =>
  `${REPLY_QUEUES}${functionName}-${Math.floor(now / 1000).toString(36)}_${randomBytes(5).toString('hex')}`;

/** Lambda gives an instance no time to delete its queue. Returns how many there were. */
export async function removeAbandonedQueues(queues: Queues, now: number): Promise<number> {
  const [QueueNamePrefix, abandoned] = [fullName(queues, REPLY_QUEUES), [] as string[]];
  for await (const { QueueUrls = [] } of paginateListQueues(
    { client: queues.client, pageSize: 1000 },
    { QueueNamePrefix },
  )) {
    for (const url of QueueUrls) {
      const own = url.replace(/.*\//, '').slice(QueueNamePrefix.length);
      const madeAt = Number.parseInt(/^[a-z-]+-(\w+)_\w{10}$/.exec(own)?.[1] ?? '', 36) * 1000;
      if (now - madeAt > 2 * REPLY_QUEUE_MS) abandoned.push(REPLY_QUEUES + own);
    }
  }
  await pLimit(8).map(abandoned, (name) => deleteQueue(queues, name));
  return abandoned.length;
}
