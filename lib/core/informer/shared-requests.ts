import { type Digest, WordTable } from '../../base/word-table.ts';
import type { ReconcileRequest } from '../../clients/queue/queue-spec.ts';

const [OFFSET, LENGTH, USERS] = [0, 1, 2];
const SPARE = 1.4;
const MAX_PHRASES = 1024;

/** The values that tell objects apart. What lies between them is the same for a whole kind. */
const OWN_VALUES = /(?<="(?:group|namespace|name|label|labelSet)":")([^"]+)/;
/** JSON has no control characters of its own. */
const PHRASE = /\t(\w+)\n/g;

/** The keys that objects queue, as JSON outside the heap. Replicas queue the same ones, which are then kept once. */
export class SharedRequests {
  readonly #table = new WordTable(3);
  readonly #phrases: string[] = [];
  readonly #marks = new Map<string, string>();
  #texts: Buffer<ArrayBuffer> = Buffer.alloc(0);
  #end = 0;
  #live = 0;

  get bytes(): number {
    return this.#table.bytes + this.#texts.length;
  }

  /** `id` is the digest of `json`. */
  hold(id: Digest, json: string): void {
    const table = this.#table;
    const known = table.find(id);
    if (known !== undefined) {
      table.set(known, USERS, table.get(known, USERS) + 1);
      return;
    }
    const text = this.#shorten(json);
    const length = Buffer.byteLength(text);
    if (this.#end + length > this.#texts.length) this.#makeRoom(length);
    const row = table.add(id);
    table.set(row, OFFSET, this.#end);
    table.set(row, LENGTH, length);
    table.set(row, USERS, 1);
    this.#end += this.#texts.write(text, this.#end);
    this.#live += length;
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
    return JSON.parse(text.replace(PHRASE, (_, at: string) => this.#phrases[Number.parseInt(at, 36)] as string));
  }

  #shorten(json: string): string {
    const pieces = json.split(OWN_VALUES);
    for (let at = 0; at < pieces.length; at += 2) {
      const piece = pieces[at] as string;
      if (!this.#marks.has(piece) && this.#phrases.length < MAX_PHRASES)
        this.#marks.set(piece, `\t${(this.#phrases.push(piece) - 1).toString(36)}\n`);
      pieces[at] = this.#marks.get(piece) ?? piece;
    }
    return pieces.join('');
  }

  /** Copies the texts that are still held, so the buffer may also shrink. */
  #makeRoom(length: number): void {
    const [table, old] = [this.#table, this.#texts];
    this.#texts = Buffer.alloc(Math.ceil((this.#live + length) * SPARE));
    this.#end = 0;
    table.forEach((row) => {
      const offset = table.get(row, OFFSET);
      table.set(row, OFFSET, this.#end);
      this.#end += old.copy(this.#texts, this.#end, offset, offset + table.get(row, LENGTH));
    });
    if (old.length > 0) old.buffer.transfer(0);
  }
}
