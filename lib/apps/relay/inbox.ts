import { LRUCache } from 'lru-cache';
import type { Received } from '../../clients/relay/mailbox.ts';
import { parsePart, type RequestPart, requestPartSchema } from '../../clients/relay/protocol.ts';

/** Longer than any request's deadline, and than the queue keeps a message. */
const REMEMBERED_MS = 120_000;
const [MAX_REMEMBERED, MAX_UNFINISHED_BYTES] = [20_000, 16 * 2 ** 20];

export interface Sealed extends Pick<RequestPart, 'id' | 'key'> {
  readonly senderId: string;
  readonly bytes: Buffer;
}

type Pieces = Map<number, { readonly bytes: Buffer; readonly receipt: string }>;

/**
 * Turns messages into requests, each once. The parts of a large request may reach different replicas. The one that gets the
 * first part takes it off the queue, so no other can have them all. The rest stay, and come again, until it has them too.
 */
export class Inbox {
  readonly #done = new LRUCache<string, true>({ max: MAX_REMEMBERED, ttl: REMEMBERED_MS });
  readonly #unfinished = new LRUCache<string, Pieces>({
    maxSize: MAX_UNFINISHED_BYTES,
    ttl: REMEMBERED_MS,
    ttlAutopurge: true,
  });

  /** `spent` are the receipts of messages that are no longer needed. */
  take({ body, senderId, receipt }: Received): { readonly request?: Sealed; readonly spent: readonly string[] } {
    const message = parsePart(body, requestPartSchema);
    const name = `${senderId} ${message?.id}`;
    if (!message || message.part >= message.parts || this.#done.has(name)) return { spent: [receipt] };
    const { id, key, part, parts, data } = message;
    const pieces: Pieces = new Map(this.#unfinished.get(name)).set(part, {
      bytes: Buffer.from(data, 'base64'),
      receipt,
    });
    if (pieces.size < parts) {
      this.#unfinished.set(name, pieces, { size: pieces.values().reduce((sum, piece) => sum + piece.bytes.length, 1) });
      return { spent: part === 0 ? [receipt] : [] };
    }
    this.#unfinished.delete(name);
    this.#done.set(name, true);
    const ordered = [...pieces].sort(([a], [b]) => a - b).map(([, piece]) => piece);
    const spent = ordered.slice(part === 0 ? 0 : 1).map((piece) => piece.receipt);
    const bytes = Buffer.concat(ordered.map((piece) => piece.bytes));
    return { request: { id, key, senderId, bytes }, spent };
  }
}
