import { LRUCache } from 'lru-cache';
import pLimit from 'p-limit';
import { Counter, Registry } from 'prom-client';
import { backoffMs, pause } from '../../base/backoff.ts';
import { remember } from '../../base/collections.ts';
import { messageOf } from '../../base/errors.ts';
import type { Connection, Credentials, HttpRequest } from '../../clients/kube/connection.ts';
import type { Queues } from '../../clients/queue/queues.ts';
import { Mailbox } from '../../clients/relay/mailbox.ts';
import {
  MAX_REQUEST_BYTES,
  type RequestHead,
  requestContext,
  requestHeadSchema,
  requestQueue,
} from '../../clients/relay/protocol.ts';
import { Channel, type KeyPair } from '../../clients/relay/seal.ts';
import type { Log } from '../../clients/telemetry/log.ts';
import { whyRefused } from './guard.ts';
import { Inbox, type Sealed } from './inbox.ts';
import { Reply } from './reply.ts';

export interface RelayOptions {
  readonly cluster: string;
  readonly queues: Queues;
  readonly keys: KeyPair;
  readonly log: Log;
  /** How a request of this sender is made. `undefined` refuses it. */
  accessFor(senderId: string, caller: string): Access | undefined;
}

export const RELAY_USER_AGENT = 'ashore-relay';

export interface Access {
  readonly connection: Connection;
  readonly headers?: Credentials['headers'];
}

const POLL_SECONDS = 20;
const [AT_ONCE, MAX_WAITING] = [32, 200];
/** Of requests' bodies, unpacked. With more in hand, the next ones wait in the queue. */
const MAX_HELD_BYTES = 4 * 2 ** 20;
const FIRST_BACKOFF_MS = 200;
const LATE = "the request is past its deadline by the node's clock";

/** Makes the functions' requests of its own API server. It only calls out. It starts at once. */
export class Relay {
  readonly metrics = { registry: new Registry() };
  readonly #options: RelayOptions;
  readonly #mailbox: Mailbox;
  readonly #inbox = new Inbox();
  readonly #channels = new LRUCache<string, Channel>({ max: 500 });
  readonly #limit = pLimit(AT_ONCE);
  readonly #running = new Set<Promise<void>>();
  readonly #stopped = new AbortController();
  readonly #polling: Promise<void>;
  readonly #requests = new Counter({
    name: 'ashore_relay_requests_total',
    help: "The functions' requests.",
    labelNames: ['result'],
    registers: [this.metrics.registry],
  });
  #heldBytes = 0;
  #problem: string | undefined = 'starting';

  constructor(options: RelayOptions) {
    this.#options = options;
    this.#mailbox = new Mailbox(options.queues);
    this.#polling = this.#poll(requestQueue(options.cluster), this.#stopped.signal);
  }

  problems(): string[] {
    return this.#problem ? [this.#problem] : [];
  }

  /** Takes no more requests, and answers those that it has. */
  async stop(): Promise<void> {
    this.#stopped.abort();
    await this.#polling;
    await Promise.all(this.#running);
  }

  async #poll(queue: string, signal: AbortSignal): Promise<void> {
    for (let failures = 0; !signal.aborted; ) {
      try {
        // The first poll is short, so that it soon shows whether the queue can be read.
        const messages = await this.#mailbox.receive(queue, this.#problem ? 0 : POLL_SECONDS, signal);
        if (this.#problem) this.#options.log.info('the relay is ready');
        [failures, this.#problem] = [0, undefined];
        const taken = messages.map((message) => this.#inbox.take(message));
        this.#mailbox.discard(
          queue,
          taken.flatMap(({ spent }) => spent),
        );
        for (const { request } of taken) {
          if (request) this.#start(request);
          while (this.#running.size >= MAX_WAITING || this.#heldBytes > MAX_HELD_BYTES)
            await Promise.race(this.#running);
        }
      } catch (error) {
        if (signal.aborted) return;
        this.#problem = `cannot read its queue: ${messageOf(error)}`;
        if (failures++ % 20 === 0) this.#options.log.warn(this.#problem);
        await pause(backoffMs(failures, FIRST_BACKOFF_MS), signal);
      }
    }
  }

  #start(request: Sealed): void {
    const work: Promise<void> = this.#serve(request)
      .catch((error: unknown) => {
        this.#requests.inc({ result: 'unanswered' });
        this.#options.log.warn('a request could not be answered', { cause: messageOf(error) });
      })
      .finally(() => this.#running.delete(work));
    this.#running.add(work);
  }

  #open({ id, key, bytes }: Sealed): { channel: Channel; head: RequestHead; body: Buffer } {
    try {
      const channel = remember<string, Channel>(this.#channels, key, () => new Channel(this.#options.keys, key));
      return { channel, ...channel.open(requestContext(id), bytes, requestHeadSchema, MAX_REQUEST_BYTES) };
    } catch {
      // The cause could quote it.
      throw new Error('it was sealed for another key; run `ashore cluster add` again');
    }
  }

  async #serve(sealed: Sealed): Promise<void> {
    const { channel, head, body } = this.#open(sealed);
    const reply = new Reply(this.#mailbox, channel, head.replyTo, sealed.id);
    const access = this.#options.accessFor(sealed.senderId, head.caller);
    const refuse = (why: string): Promise<void> => {
      this.#requests.inc({ result: 'refused' });
      this.#options.log.warn('refused a request', { why, senderId: sealed.senderId });
      return reply.fail(why);
    };
    const isLate = (): boolean => Date.now() > head.deadline;
    const { method, target, accept, contentType } = head;
    if (!access) return refuse("the sender is none of the stack's functions; run `ashore cluster add` again");
    if (head.cluster !== this.#options.cluster) return refuse('the request is for another cluster');
    if (isLate()) return refuse(LATE);
    if (method === 'PING') return reply.stream({ status: 200 }, []);
    const why = whyRefused(target);
    if (why) return refuse(why);

    this.#heldBytes += body.length;
    await this.#limit(async () => {
      if (isLate()) return refuse(LATE);
      await this.#make(
        { method, target, accept, contentType, body: body.length > 0 ? body : undefined },
        access,
        reply,
      );
    }).finally(() => {
      this.#heldBytes -= body.length;
    });
  }

  async #make(request: HttpRequest, { connection, headers: own }: Access, reply: Reply): Promise<void> {
    try {
      const { response, body } = await connection.forward(request, own);
      const { statusCode: status, statusMessage, headers } = response;
      await reply.stream({ status, statusMessage, retryAfter: headers['retry-after'] }, body);
      this.#requests.inc({ result: 'answered' });
    } catch (error) {
      this.#requests.inc({ result: 'failed' });
      await reply.fail(messageOf(error));
    }
  }
}
