import { randomBytes } from 'node:crypto';
import { setTimeout as sleep } from 'node:timers/promises';
import { clip } from '../../base/text.ts';
import type { Mailbox } from '../../clients/relay/mailbox.ts';
import { type AnswerHead, type AnswerPart, answerContext, PART_BYTES } from '../../clients/relay/protocol.ts';
import type { Channel } from '../../clients/relay/seal.ts';

/** A function's queue may be too new for SQS to know, and SQS may refuse one message of a batch. */
const RETRY_WAITS_MS = [200, 500, 1000, 2000];
/** Most answers fit in this. */
const FIRST_BYTES = 32 * 1024;

/** Sends one answer back, a part at a time, so that a list of any size takes little memory. */
export class Reply {
  readonly #to: { readonly mailbox: Mailbox; readonly channel: Channel; readonly queue: string; readonly id: string };
  readonly #attempt = randomBytes(8).toString('hex');
  #part = 0;

  constructor(mailbox: Mailbox, channel: Channel, queue: string, id: string) {
    this.#to = { mailbox, channel, queue, id };
  }

  async stream(head: Omit<AnswerHead, 'isLast'>, body: AsyncIterable<Buffer> | Iterable<Buffer>): Promise<void> {
    // Chunks are copied at once, since those that outlive a few collections stay until a full one.
    let [held, bytes] = [Buffer.allocUnsafe(FIRST_BYTES), 0];
    for await (const chunk of body) {
      if (bytes + chunk.length > held.length && held.length < PART_BYTES) held = Buffer.concat([held], PART_BYTES);
      for (let at = 0; at < chunk.length; ) {
        if (bytes === PART_BYTES) {
          await this.#send({ ...head, isLast: false }, held);
          bytes = 0;
        }
        const copied = chunk.copy(held, bytes, at);
        [at, bytes] = [at + copied, bytes + copied];
      }
    }
    await this.#send({ ...head, isLast: true }, held.subarray(0, bytes));
  }

  /** Also after a part of the answer has gone, so that the function never takes half a list for the whole. */
  fail(error: string): Promise<void> {
    return this.#send({ error: clip(error, 1000), isLast: true });
  }

  async #send(head: AnswerHead, body?: Buffer): Promise<void> {
    const { mailbox, channel, queue, id } = this.#to;
    const place = { id, attempt: this.#attempt, part: this.#part };
    const message: AnswerPart = {
      version: 1,
      ...place,
      data: channel.seal(answerContext(place), head, body).toString('base64'),
    };
    for (const waitMs of [...RETRY_WAITS_MS, undefined]) {
      try {
        await mailbox.send(queue, message);
        break;
      } catch (error) {
        if (waitMs === undefined) throw error;
        await sleep(waitMs);
      }
    }
    this.#part++;
  }
}
