import { setTimeout as sleep } from 'node:timers/promises';
import type { Queues } from '../queue/queues.ts';
import { Mailbox } from './mailbox.ts';
import { type AnswerPart, answerPartSchema, parsePart } from './protocol.ts';
import { createQueue, isMissingQueue, REPLY_QUEUE_MS, replyQueue } from './queues.ts';

const POLL_SECONDS = 5;
const RETRY_MS = 200;
/** SQS may not know a queue in the first seconds after it was made. */
const SETTLING_MS = 5000;

export type Listener = (part: AnswerPart, senderId: string) => void;

interface Queue {
  readonly name: string;
  readonly madeAt: number;
  readonly ready: Promise<void>;
  readonly listeners: Map<string, Listener>;
  isPolled: boolean;
}

/** The queue on which one function instance gets its answers. It is polled only while one is due, since Lambda freezes. */
export class Replies {
  readonly mailbox: Mailbox;
  readonly #queues: Queues;
  readonly #functionName: string;
  #current: Queue | undefined;

  constructor(queues: Queues, functionName: string) {
    this.mailbox = new Mailbox(queues);
    this.#queues = queues;
    this.#functionName = functionName;
  }

  /** Passes on the parts with this id, until `stop` is called. */
  async listen(id: string, listener: Listener): Promise<{ readonly replyTo: string; stop(): void }> {
    const queue = this.#queue();
    await queue.ready;
    queue.listeners.set(id, listener);
    if (!queue.isPolled) void this.#poll(queue);
    return { replyTo: queue.name, stop: () => void queue.listeners.delete(id) };
  }

  #queue(): Queue {
    const now = Date.now();
    if (this.#current && now - this.#current.madeAt < REPLY_QUEUE_MS) return this.#current;
    const name = replyQueue(this.#functionName, now);
    const queue: Queue = {
      name,
      madeAt: now,
      ready: createQueue(this.#queues, name),
      listeners: new Map(),
      isPolled: false,
    };
    queue.ready.catch(() => this.#forget(queue));
    this.#current = queue;
    return queue;
  }

  #forget(queue: Queue): void {
    if (this.#current === queue) this.#current = undefined;
  }

  async #poll(queue: Queue): Promise<void> {
    queue.isPolled = true;
    while (queue.listeners.size > 0) {
      try {
        const messages = await this.mailbox.receive(queue.name, POLL_SECONDS);
        for (const { body, senderId } of messages) {
          const part = parsePart(body, answerPartSchema);
          if (part) queue.listeners.get(part.id)?.(part, senderId);
        }
        this.mailbox.discard(
          queue.name,
          messages.map(({ receipt }) => receipt),
        );
      } catch (error) {
        // Each request has a timeout of its own.
        if (isMissingQueue(error) && Date.now() - queue.madeAt > SETTLING_MS) this.#forget(queue);
        await sleep(RETRY_MS);
      }
    }
    queue.isPolled = false;
  }
}
