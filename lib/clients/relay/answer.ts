import { PassThrough } from 'node:stream';
import type { HttpResponse } from '../kube/connection.ts';
import { type AnswerHead, type AnswerPart, answerContext, answerHeadSchema, PART_BYTES } from './protocol.ts';
import type { Channel } from './seal.ts';

/** What may wait for a reader, or for an earlier part. */
const MAX_HELD_BYTES = 256 * 2 ** 20;
/** For the head that a part has beside its share of the body. */
const MAX_PART_BYTES = PART_BYTES + 8192;

/** Puts one answer together. Its parts may come in any order, twice, and from two replicas. */
export class Answer {
  /** Resolves at the first part. */
  readonly response: Promise<HttpResponse>;
  readonly #channel: Channel;
  readonly #begun = Promise.withResolvers<HttpResponse>();
  readonly #body = new PassThrough();
  readonly #early = new Map<number, { head: AnswerHead; body: Buffer }>();
  readonly #onEnd: () => void;
  #attempt: string | undefined;
  #next = 0;

  /** `onEnd` is called when no more parts are wanted. */
  constructor(channel: Channel, onEnd: () => void) {
    this.#channel = channel;
    this.#onEnd = onEnd;
    this.response = this.#begun.promise;
    // Whoever reads the body gets its error, however late they begin.
    this.#body.on('error', () => undefined).once('close', onEnd);
    this.response.catch(() => undefined);
  }

  get hasBegun(): boolean {
    return this.#next > 0;
  }

  /** Throws if the part was not sealed by the relay. */
  take(part: AnswerPart): void {
    const opened = this.#channel.open(
      answerContext(part),
      Buffer.from(part.data, 'base64'),
      answerHeadSchema,
      MAX_PART_BYTES,
    );
    this.#attempt ??= part.attempt;
    if (part.attempt !== this.#attempt || part.part < this.#next) return;
    this.#early.set(part.part, opened);
    for (let due = this.#early.get(this.#next); due; due = this.#early.get(this.#next)) {
      this.#early.delete(this.#next);
      this.#pass(due.head, due.body);
    }
    if (this.#early.size * PART_BYTES + this.#body.writableLength > MAX_HELD_BYTES)
      this.fail(new Error(`over ${MAX_HELD_BYTES / 2 ** 20} MiB of the answer are waiting to be read`));
  }

  fail(error: Error): void {
    this.#begun.reject(error);
    this.#body.destroy(error);
    this.#onEnd();
  }

  #pass({ error, status, statusMessage, retryAfter, isLast }: AnswerHead, bytes: Buffer): void {
    if (error !== undefined) {
      this.fail(new Error(`its relay says: ${error}`));
      return;
    }
    if (this.#next++ === 0)
      this.#begun.resolve(
        Object.assign(this.#body, { statusCode: status, statusMessage, headers: { 'retry-after': retryAfter } }),
      );
    this.#body.write(bytes);
    if (!isLast) return;
    this.#body.end();
    this.#onEnd();
  }
}
