import { EventEmitter, once, setMaxListeners } from 'node:events';
import { remember } from '../../base/collections.ts';
import type { ReconcileRequest } from '../../clients/queue/queue-spec.ts';
import { type BufferOptions, QueueBuffer } from './queue-buffer.ts';

/** Keeps a buffer for each queue, so that a queue which refuses delays no other. It never drops a key. */
export class SendBuffer {
  readonly #options: BufferOptions;
  readonly #buffers = new Map<string, QueueBuffer>();
  readonly #progress = new EventEmitter();
  readonly #closed = new AbortController();
  #lists = 0;

  constructor(options: BufferOptions) {
    this.#options = options;
    setMaxListeners(0, this.#progress, this.#closed.signal);
  }

  get size(): number {
    return this.#buffers.values().reduce((sum, { size }) => sum + size, 0);
  }

  /** The queues whose last attempt failed. */
  get failingQueues(): string[] {
    return [...this.#buffers.values()].flatMap(({ queue, isFailing }) => (isFailing ? queue : []));
  }

  get isAnyFull(): boolean {
    return this.#buffers.values().some(({ isFull }) => isFull);
  }

  get isFailing(): boolean {
    return this.failingQueues.length > 0;
  }

  of(queue: string): QueueBuffer {
    const onAttempt = (): unknown => this.#progress.emit('attempt');
    return remember(this.#buffers, queue, () => new QueueBuffer(queue, this.#options, this.#closed.signal, onAttempt));
  }

  add(requests: readonly ReconcileRequest[]): void {
    for (const request of requests) this.of(request.queue).add(request);
  }

  /** Runs a list. When the last of those that overlap ends, their keys wait no longer. */
  async during<T>(list: () => Promise<T>): Promise<T> {
    this.#lists++;
    try {
      return await list();
    } finally {
      if (--this.#lists === 0) for (const buffer of this.#buffers.values()) buffer.endLists();
    }
  }

  /** Resolves once `isMet` is true. It is asked again after each attempt to send. */
  async until(isMet: () => boolean, signal: AbortSignal): Promise<void> {
    while (!isMet()) await once(this.#progress, 'attempt', { signal });
  }

  /** Resolves once SQS has accepted every key added so far. */
  flushed(signal: AbortSignal): Promise<void> {
    const checkpoints = Array.from(this.#buffers.values(), (buffer) => buffer.flush());
    return this.until(() => checkpoints.every((isReached) => isReached()), signal);
  }

  /** Gives up on what is left. The next start lists everything again. */
  close(): void {
    this.#closed.abort();
  }
}
