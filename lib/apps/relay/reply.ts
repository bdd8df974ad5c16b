import { randomBytes } from 'node:crypto';
import { setTimeout as sleep } from 'node:timers/promises';
import { clip } from '../../base/text.ts';
import type { Mailbox } from '../../clients/relay/mailbox.ts';
import { type AnswerHead, type AnswerPart, answerContext, PART_BYTES } from '../../clients/relay/protocol.ts';
import type { Channel } from '../../clients/relay/seal.ts';

/** A function's queue may be too new for SQS to know, and SQS may refuse one message of a batch. */
const RETRY_WAITS_MS = [200, 500, 1000, 2000];

/** Sends one answer back, a part at a time, so that a list of any size takes little memory. */
export class Reply {
  readonly #to: { readonly mailbox: Mailbox; readonly channel: Channel; readonly queue: string; readonly id: string };
  readonly #attempt = randomBytes(8).toString('hex');
  #part = 0;

  constructor(mailbox: Mailbox, channel: Channel, queue: string, id: string) {
    this.#to = { mailbox, channel, queue, id };
  }

  async stream(head: Omit<AnswerHead, 'isLast'>, body: AsyncIterable<Buffer> | Iterable<Buffer>): Promise<void> {
    let [held, bytes] = [[] as Buffer[], 0];
    for await (const chunk of body) {
      for (let at = 0; at < chunk.length; at += PART_BYTES) {
        const piece = chunk.subarray(at, at + PART_BYTES);
        if (bytes + piece.length > PART_BYTES) {
          await this.#send({ ...head, isLast: false }, Buffer.concat(held));
          [held, bytes] = [[], 0];
        }
        held.push(piece);
        bytes += piece.length;
      }
    }
    await this.#send({ ...head, isLast: true }, Buffer.concat(held));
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
