import { randomUUID } from 'node:crypto';
import { type HttpRequest, type HttpResponse, type Transport, timeoutError } from '../kube/connection.ts';
import { TimeoutError } from '../kube/errors.ts';
import { Answer } from './answer.ts';
import {
  type AnswerPart,
  MAX_REQUEST_BYTES,
  MAX_REQUEST_PARTS,
  PART_BYTES,
  type RequestHead,
  type RequestPart,
  requestContext,
  requestQueue,
} from './protocol.ts';
import type { Replies } from './replies.ts';
import { Channel, keyPair } from './seal.ts';

/** After so long with no word from the relay it is pinged, and it gets so long to answer. */
const [QUIET_MS, PING_MS] = [2000, 4000];
/** Requests then fail at once for this long. */
const DEAD_MS = 10_000;

export class RelayError extends Error {
  override readonly name = 'RelayError';

  constructor() {
    super('its relay does not answer');
  }
}

export interface RelayedCluster {
  readonly name: string;
  readonly publicKey: string;
  /** Whether this role or user is the cluster's own. */
  isSender(senderId: string): boolean;
}

type Asked = Omit<HttpRequest, 'method'> & Pick<RequestHead, 'method'>;

/** One function instance's side of one cluster's relay. */
export class RelayClient {
  readonly #cluster: RelayedCluster;
  readonly #replies: Replies;
  readonly #caller: string;
  readonly #keys = keyPair();
  readonly #channel: Channel;
  #heardAt = 0;
  #deadUntil = 0;
  #ping: Promise<void> | undefined;

  constructor(cluster: RelayedCluster, replies: Replies, caller: string) {
    this.#cluster = cluster;
    this.#replies = replies;
    this.#caller = caller;
    this.#channel = new Channel(this.#keys, cluster.publicKey);
  }

  readonly transport: Transport = (request, timeoutMs) =>
    Date.now() < this.#deadUntil ? Promise.reject(new RelayError()) : this.#ask(request, timeoutMs);

  /** Throws `RelayError` unless the relay answers. The API server is not asked. */
  ping(): Promise<void> {
    this.#ping ??= this.#ask({ method: 'PING', target: '', accept: '' }, PING_MS)
      .then(
        () => {
          this.#deadUntil = 0;
        },
        (error: unknown) => {
          this.#deadUntil = Date.now() + DEAD_MS;
          throw error instanceof TimeoutError ? new RelayError() : error;
        },
      )
      .finally(() => {
        this.#ping = undefined;
      });
    return this.#ping;
  }

  async #ask({ body, signal, ...request }: Asked, timeoutMs: number): Promise<HttpResponse> {
    const id = randomUUID();
    const { replyTo, stop } = await this.#replies.listen(id, (part, senderId) => this.#hear(answer, part, senderId));
    const abort = (): void => answer.fail(signal?.reason);
    const timeout = setTimeout(() => answer.hasBegun || answer.fail(timeoutError(timeoutMs)), timeoutMs);
    // A slow API server is waited for, and a dead relay is not.
    const watch = setInterval(() => {
      if (request.method !== 'PING' && Date.now() - this.#heardAt >= QUIET_MS)
        this.ping().catch((error: Error) => isOver || answer.fail(error));
    }, QUIET_MS);
    let isOver = false;
    const answer: Answer = new Answer(this.#channel, () => {
      isOver = true;
      stop();
      clearTimeout(timeout);
      clearInterval(watch);
      signal?.removeEventListener('abort', abort);
    });
    signal?.addEventListener('abort', abort);
    if (signal?.aborted) abort();
    else {
      const head = {
        ...request,
        cluster: this.#cluster.name,
        caller: this.#caller,
        replyTo,
        deadline: Date.now() + timeoutMs,
      };
      this.#send(id, head, body).catch((error: Error) => isOver || answer.fail(error));
    }
    return answer.response;
  }

  async #send(id: string, head: RequestHead, body: Buffer | undefined): Promise<void> {
    const sealed = this.#channel.seal(requestContext(id), head, body);
    const parts = Math.ceil(sealed.length / PART_BYTES);
    if (parts > MAX_REQUEST_PARTS || (body?.length ?? 0) >= MAX_REQUEST_BYTES)
      throw new Error('the request is larger than any API server takes');
    const sending = Array.from({ length: parts }, (_, part) => {
      const data = sealed.toString('base64', part * PART_BYTES, (part + 1) * PART_BYTES);
      const message: RequestPart = { version: 1, id, key: this.#keys.publicKey, part, parts, data };
      return this.#replies.mailbox.send(requestQueue(this.#cluster.name), message);
    });
    await Promise.all(sending);
  }

  /** Any cluster may send to our queue, so what is not from this one's relay is dropped. */
  #hear(answer: Answer, part: AnswerPart, senderId: string): void {
    if (!this.#cluster.isSender(senderId)) return;
    try {
      answer.take(part);
      this.#heardAt = Date.now();
    } catch {}
  }
}
