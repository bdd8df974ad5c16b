import { type Digest, pagesOf, WordTable } from '../../base/word-table.ts';
import type { ReconcileRequest } from '../../clients/queue/queue-spec.ts';
import { lengthen, shorten } from './phrases.ts';

const [OFFSET, LENGTH, USERS] = [0, 1, 2];
/** The spare part takes no memory until it is written. */
const SPARE = 1.5;

/** The keys that objects queue, as JSON outside the heap. Replicas queue the same ones, which are then kept once. */
export class SharedRequests {
  readonly #table = new WordTable(3);
  #texts: Buffer<ArrayBuffer> = Buffer.from(pagesOf(0));
  #end = 0;
  #live = 0;

  get bytes(): number {
    return this.#table.bytes + this.#end;
  }

  /** `id` is the digest of `json`. */
  hold(id: Digest, json: string): void {
    const table = this.#table;
    const known = table.find(id);
    if (known !== undefined) {
      table.set(known, USERS, table.get(known, USERS) + 1);
      return;
    }
    const text = shorten(json);
    const length = Buffer.byteLength(text);
    if (this.#end + length > this.#texts.length) this.#makeRoom(length);
    const row = table.add(id);
    table.set(row, OFFSET, this.#end);
    table.set(row, LENGTH, length);
    table.set(row, USERS, 1);
    this.#end += this.#texts.write(text, this.#end);
    this.#live += length;
  }

  /** Whether more than one object holds these. */
  isShared(id: Digest): boolean {
    return this.#table.get(this.#table.find(id) as number, USERS) > 1;
  }

  /** Returns what one object held. */
  release(id: Digest): ReconcileRequest[] {
    const table = this.#table;
    const row = table.find(id) as number;
    const [offset, length, users] = [table.get(row, OFFSET), table.get(row, LENGTH), table.get(row, USERS)];
    if (users > 1) table.set(row, USERS, users - 1);
    else {
      table.remove(row);
      this.#live -= length;
    }
    const text = this.#texts.toString('utf8', offset, offset + length);
    return JSON.parse(lengthen(text));
  }

  /** Copies the texts that are still held, so the buffer may also shrink. */
  #makeRoom(length: number): void {
    const [table, old] = [this.#table, this.#texts];
    this.#texts = Buffer.from(pagesOf(Math.ceil((this.#live + length) * SPARE)));
    this.#end = 0;
    table.forEach((row) => {
      const offset = table.get(row, OFFSET);
      table.set(row, OFFSET, this.#end);
      this.#end += old.copy(this.#texts, this.#end, offset, offset + table.get(row, LENGTH));
    });
    old.buffer.resize(0);
  }
}
