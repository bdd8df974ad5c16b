import { randomUUID } from 'node:crypto';
import { setTimeout as sleep } from 'node:timers/promises';
import {
  ChangeMessageVisibilityBatchCommand,
  SendMessageBatchCommand,
  type SendMessageBatchRequestEntry,
  SQSClient,
  type SQSClientConfig,
} from '@aws-sdk/client-sqs';
import pLimit from 'p-limit';
import { chunk } from '../../base/collections.ts';
import { awsConfig } from '../aws/config.ts';
import { batchKeys, type Envelope, escapeForSqs, type Timer } from './message.ts';
import type { ReconcileRequest } from './queue-spec.ts';

export const TIMER_QUEUE = 'timer';
export const TIMER_DEAD_LETTER_QUEUE = 'timer-dead';
export const workQueue = (functionName: string): string => `${functionName}.fifo`;
export const deadLetterQueue = (functionName: string): string => `${functionName}-dead.fifo`;

/**
 * The deduplication id is chosen before the first attempt to send, so that a retry cannot deliver the message twice.
 */
export interface DeduplicatedEnvelope extends Envelope {
  readonly deduplicationId: string;
}

export const withDeduplicationId = (envelope: Envelope): DeduplicatedEnvelope => ({
  ...envelope,
  deduplicationId: randomUUID(),
});

export type DeadLetterReason = 'InvalidMessage' | 'SenderNotAllowed' | 'RetriesExhausted';

/** Both travel as message attributes. Programs decide by `reason`, and people read `cause`. */
export interface DeadLetterNote {
  readonly reason: DeadLetterReason;
  readonly cause: string;
}

type Entry = Omit<SendMessageBatchRequestEntry, 'Id'>;

const SQS_BATCH = 10;
const MAX_DELAY_SECONDS = 900;
const PARTIAL_FAILURE_RETRIES = 2;

export function sqsClient(config: SQSClientConfig = {}): SQSClient {
  return new SQSClient(awsConfig(config));
}

/** A client for the region that the queues' URLs name, which in a pod need not be the pod's own. */
export function regionalSqs(queueUrlPrefix: string): SQSClient {
  const region = /^https:\/\/sqs\.([a-z0-9-]+)\./.exec(queueUrlPrefix)?.[1];
  return sqsClient(region ? { region } : {});
}

/** Sends to the stack's queues, whose URLs are one prefix plus a name. Each method resolves once SQS has taken all. */
export class Queues {
  readonly #sqs: SQSClient;
  readonly #urlPrefix: string;

  constructor(sqs: SQSClient, urlPrefix: string) {
    this.#sqs = sqs;
    this.#urlPrefix = urlPrefix;
  }

  get client(): SQSClient {
    return this.#sqs;
  }

  url(queueName: string): string {
    return this.#urlPrefix + queueName;
  }

  enqueue(requests: Iterable<ReconcileRequest>): Promise<void> {
    return this.send(batchKeys(requests).map(withDeduplicationId));
  }

  async send(envelopes: readonly DeduplicatedEnvelope[]): Promise<void> {
    const byQueue = [...Map.groupBy(envelopes, ({ queue }) => queue)];
    await Promise.all(byQueue.map(([queue, some]) => this.#put(workQueue(queue), some.map(fifoEntry))));
  }

  /** FIFO queues have no delay, so these wait in the timer queue, and `wake` delivers them. */
  sendAt(dueAt: number, envelopes: readonly DeduplicatedEnvelope[], now: number = Date.now()): Promise<void> {
    const DelaySeconds = Math.min(MAX_DELAY_SECONDS, Math.max(0, Math.ceil((dueAt - now) / 1000)));
    const timers = envelopes.map((envelope): Timer => ({ ...envelope, version: 1, dueAt }));
    return this.#put(
      TIMER_QUEUE,
      timers.map((timer) => ({ MessageBody: JSON.stringify(timer), DelaySeconds })),
    );
  }

  deadLetter(functionName: string, group: string, body: string, { reason, cause }: DeadLetterNote): Promise<void> {
    // SQS refuses control characters and empty attributes.
    const StringValue = escapeForSqs(cause.slice(0, 2000).replace(/\p{Cc}/gu, ' ')) || 'unknown';
    const MessageAttributes = {
      cause: { DataType: 'String', StringValue },
      reason: { DataType: 'String', StringValue: reason },
    };
    // Each dead letter gets its own group, because receiving one message hides the rest of its group from whoever lists
    // them.
    const id = `${group.slice(0, 90)}/${randomUUID()}`;
    const entry = { MessageBody: body, MessageGroupId: id, MessageDeduplicationId: id, MessageAttributes };
    return this.#put(deadLetterQueue(functionName), [entry]);
  }

  /** Sets how long received messages stay hidden from now on. */
  async changeVisibility(
    queueName: string,
    entries: readonly { ReceiptHandle: string; VisibilityTimeout: number }[],
  ): Promise<void> {
    for (const batch of chunk(entries, SQS_BATCH)) {
      const Entries = batch.map((entry, at) => ({ ...entry, Id: String(at) }));
      const { Failed = [] } = await this.#sqs.send(
        new ChangeMessageVisibilityBatchCommand({ QueueUrl: this.url(queueName), Entries }),
      );
      if (Failed.length > 0)
        throw new Error(`${queueName} refused ${Failed.length} changes of visibility: ${Failed[0]?.Code}`);
    }
  }

  async #put(queueName: string, entries: readonly Entry[]): Promise<void> {
    await pLimit(4).map(chunk(entries, SQS_BATCH), (batch) => this.#putBatch(queueName, batch));
  }

  async #putBatch(queueName: string, batch: readonly Entry[]): Promise<void> {
    let Entries = batch.map((entry, at) => ({
      ...entry,
      MessageBody: escapeForSqs(entry.MessageBody ?? ''),
      Id: String(at),
    }));
    for (let retry = 0; ; retry++) {
      // A 200 may still refuse some of the entries.
      const { Failed = [] } = await this.#sqs.send(
        new SendMessageBatchCommand({ QueueUrl: this.url(queueName), Entries }),
      );
      if (Failed.length === 0) return;
      if (retry === PARTIAL_FAILURE_RETRIES) {
        throw new Error(`${queueName} refused ${Failed.length} messages: ${Failed[0]?.Code} ${Failed[0]?.Message}`);
      }
      Entries = Entries.filter(({ Id }) => Failed.some((failure) => failure.Id === Id));
      await sleep(100 * 2 ** retry);
    }
  }
}

function fifoEntry({ message, group, deduplicationId }: DeduplicatedEnvelope): Entry {
  return { MessageBody: JSON.stringify(message), MessageGroupId: group, MessageDeduplicationId: deduplicationId };
}
