// The envelopes in which the API server sends protobuf: of an object, of a list, and of a watch's events.

import { PbfReader } from 'pbf';
import type { Status } from './errors.ts';
import { bytes, integer, message, string, unwrapped, whole } from './protobuf.ts';

export const PROTOBUF = 'application/vnd.kubernetes.protobuf';

const MAGIC = Buffer.from('k8s\0');
/** Far more than etcd stores. It also means that the first byte of a watch is zero. */
const MAX_OBJECT_BYTES = 2 ** 24 - 1;
/** A field's tag, and a length of up to five bytes. */
const MAX_HEADER_BYTES = 6;
const [RAW, LIST_METADATA, LIST_ITEMS] = [2, 1, 2];

/** A body is JSON or protobuf as the server chooses, and its first byte tells which. */
export const isProtobuf = (start: Uint8Array): boolean => start[0] === MAGIC[0] || start[0] === 0;

export interface ListMeta {
  readonly resourceVersion: string;
  readonly continue?: string | undefined;
  readonly remainingItemCount?: number | undefined;
}

const LIST_META = { resourceVersion: [2, string], continue: [3, string], remainingItemCount: [4, integer] } as const;
const readListMeta = whole<ListMeta>(LIST_META);
const readUnknown = whole<{ raw?: Uint8Array }>({ raw: [RAW, bytes] });
const readEvent = whole<{ type?: string; object?: Uint8Array }>({ type: [1, string], object: [2, unwrapped(bytes)] });

export const readStatus: (encoded: Uint8Array) => Status = whole<Status>({
  metadata: [1, message<ListMeta>(LIST_META)],
  message: [3, string],
  details: [5, message({ retryAfterSeconds: [5, integer] })],
  code: [6, integer],
});

const hasMagic = (encoded: Uint8Array): boolean => MAGIC.every((byte, at) => encoded[at] === byte);

/** The message of one object. */
export function openEnvelope(envelope: Uint8Array): Uint8Array {
  const raw = hasMagic(envelope) && readUnknown(envelope.subarray(MAGIC.length)).raw;
  if (!raw) throw new SyntaxError('a protobuf envelope holds no object');
  return raw;
}

/**
 * Yields each item's message as it arrives, to be decoded before the next is asked for. A list that is cut short throws,
 * and is never taken for a shorter one.
 */
export async function* splitProtobufList(chunks: AsyncIterable<Buffer>): AsyncGenerator<Uint8Array, ListMeta> {
  const stream = new ByteStream(chunks);
  if (!hasMagic(await stream.take(MAGIC.length))) throw new SyntaxError('a list is neither JSON nor protobuf');
  let envelope = await stream.header();
  for (; envelope.field !== RAW; envelope = await stream.header()) await stream.take(envelope.length);

  let metadata: ListMeta | undefined;
  for (const end = stream.taken + envelope.length; stream.taken < end; ) {
    const { field, length } = await stream.header();
    const encoded = await stream.take(length);
    if (field === LIST_ITEMS) yield encoded;
    else if (field === LIST_METADATA) metadata = readListMeta(encoded);
  }
  if (!metadata) throw new SyntaxError('a list has no metadata');
  // The connection is used again only if the body is read to its end.
  await stream.fill(Number.POSITIVE_INFINITY);
  return metadata;
}

/** Yields each event's type, and the message of its object, to be decoded before the next is asked for. */
export async function* splitProtobufWatch(
  chunks: AsyncIterable<Buffer>,
): AsyncGenerator<{ readonly type: string; readonly encoded: Uint8Array }> {
  const stream = new ByteStream(chunks);
  while (await stream.fill(1)) {
    const { type, object } = readEvent(await stream.take((await stream.take(4)).readUInt32BE()));
    if (!type || !object) throw new SyntaxError('a watch sent a frame that is no event');
    yield { type, encoded: openEnvelope(object) };
  }
}

/**
 * What it returns is valid until its next call, because it reuses one buffer. Buffers lie outside the heap and are freed
 * late, so one for each chunk would raise the forwarder's peak.
 */
class ByteStream {
  taken = 0;
  readonly #chunks: AsyncIterator<Buffer>;
  #buffer = Buffer.alloc(0);
  #start = 0;
  #end = 0;

  constructor(chunks: AsyncIterable<Buffer>) {
    this.#chunks = chunks[Symbol.asyncIterator]();
  }

  /** Waits until it holds this many bytes. False if the stream ends first. */
  async fill(count: number): Promise<boolean> {
    while (this.#end - this.#start < count) {
      const { value: chunk, done } = await this.#chunks.next();
      if (done) return false;
      if (this.#end + chunk.length > this.#buffer.length) this.#makeRoom(chunk.length);
      this.#end += chunk.copy(this.#buffer, this.#end);
    }
    return true;
  }

  async take(count: number): Promise<Buffer> {
    if (count > MAX_OBJECT_BYTES) throw new SyntaxError('the stream names a length that no object has');
    if (!(await this.fill(count))) throw new Error('the stream ended in the middle of an object');
    this.#start += count;
    this.taken += count;
    return this.#buffer.subarray(this.#start - count, this.#start);
  }

  /** Of the next field. Every field of an envelope or a list has a length. */
  async header(): Promise<{ readonly field: number; readonly length: number }> {
    await this.fill(MAX_HEADER_BYTES);
    const reader = new PbfReader(this.#buffer.subarray(this.#start, this.#end));
    const [field, length] = [reader.nextField(), reader.readVarint()];
    await this.take(reader.pos);
    return { field, length };
  }

  #makeRoom(more: number): void {
    const held = this.#buffer.subarray(this.#start, this.#end);
    if (held.length + more > this.#buffer.length) this.#buffer = Buffer.alloc(2 * (held.length + more));
    [this.#start, this.#end] = [0, held.copy(this.#buffer)];
  }
}
