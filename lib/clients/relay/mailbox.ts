import { DeleteMessageBatchCommand, ReceiveMessageCommand, SendMessageBatchCommand } from '@aws-sdk/client-sqs';
import { chunk, remember } from '../../base/collections.ts';
import type { Queues } from '../queue/queues.ts';

const [SQS_BATCH, MAX_BATCH_BYTES] = [10, 1_000_000];
/** A message that a dead or frozen receiver took comes back this soon. */
const VISIBILITY_SECONDS = 2;

interface Letter {
  readonly body: string;
  readonly sent: PromiseWithResolvers<void>;
}

export interface Received {
  readonly body: string | undefined;
  /** The unique id of the role or user that sent it. */
  readonly senderId: string;
  readonly receipt: string;
}

/** Sends to and receives from the relay's queues, by their names. What is sent in one turn of the event loop shares a call. */
export class Mailbox {
  readonly #queues: Queues;
  readonly #waiting = new Map<string, Letter[]>();

  constructor(queues: Queues) {
    this.#queues = queues;
  }

  send(queue: string, message: object): Promise<void> {
    if (!this.#waiting.has(queue)) setImmediate(() => this.#flush(queue));
    const letter = { body: JSON.stringify(message), sent: Promise.withResolvers<void>() };
    remember(this.#waiting, queue, () => []).push(letter);
    return letter.sent.promise;
  }

  async receive(queue: string, WaitTimeSeconds: number, abortSignal?: AbortSignal): Promise<Received[]> {
    const command = new ReceiveMessageCommand({
      ...{
        QueueUrl: this.#queues.url(queue),
        WaitTimeSeconds,
        MaxNumberOfMessages: SQS_BATCH,
        VisibilityTimeout: VISIBILITY_SECONDS,
      },
      MessageSystemAttributeNames: ['SenderId'],
    });
    const { Messages = [] } = await this.#queues.client.send(command, abortSignal && { abortSignal });
    return Messages.map(({ Body, Attributes, ReceiptHandle = '' }) => ({
      body: Body,
      senderId: Attributes?.SenderId?.split(':')[0] ?? '',
      receipt: ReceiptHandle,
    }));
  }

  /** A message that stays is only seen again, so nobody waits for this, and it never fails. */
  discard(queue: string, receipts: readonly string[]): void {
    for (const some of chunk(receipts, SQS_BATCH)) {
      const Entries = some.map((ReceiptHandle, at) => ({ Id: String(at), ReceiptHandle }));
      this.#queues.client
        .send(new DeleteMessageBatchCommand({ QueueUrl: this.#queues.url(queue), Entries }))
        .catch(() => undefined);
    }
  }

  #flush(queue: string): void {
    const letters = this.#waiting.get(queue) ?? [];
    this.#waiting.delete(queue);
    while (letters.length > 0) {
      let bytes = 0;
      const end = letters.findIndex(({ body }, at) => {
        bytes += body.length;
        return at === SQS_BATCH || (at > 0 && bytes > MAX_BATCH_BYTES);
      });
      void this.#sendBatch(queue, letters.splice(0, end === -1 ? letters.length : end));
    }
  }

  async #sendBatch(queue: string, letters: readonly Letter[]): Promise<void> {
    const Entries = letters.map(({ body }, at) => ({ Id: String(at), MessageBody: body }));
    try {
      const { Failed = [] } = await this.#queues.client.send(
        new SendMessageBatchCommand({ QueueUrl: this.#queues.url(queue), Entries }),
      );
      for (const { Id, Code } of Failed)
        letters[Number(Id)]?.sent.reject(new Error(`${queue} refused a message: ${Code}`));
      for (const { sent } of letters) sent.resolve();
    } catch (error) {
      for (const { sent } of letters) sent.reject(error);
    }
  }
}
