import { hash } from 'node:crypto';

/** Sixty-four bits of a hash, as two unsigned words. */
export type Digest = readonly [number, number];

export function digestOf(text: string): Digest {
  const hex = hash('sha256', text, 'hex');
  // A first word of zero marks a free row.
  return [Number.parseInt(hex.slice(0, 8), 16) || 1, Number.parseInt(hex.slice(8, 16), 16)];
}

/** Memory that goes back to the system when it is resized. The C library would keep that of an ordinary buffer. */
export const pagesOf = (bytes: number, maxByteLength = bytes): ArrayBuffer => new ArrayBuffer(bytes, { maxByteLength });

const KEY_WORDS = 2;
const FIRST_ROWS = 16;
const MAX_LOAD = 0.85;
const GROWTH = 1.3;

/**
 * A map from digests to a few 32-bit words. It lies outside the heap, at a tenth of the size of a Map of strings.
 * A row's number holds only until the next `add` or `remove`.
 */
export class WordTable {
  size = 0;
  readonly #width: number;
  #rows = FIRST_ROWS;
  #words: Uint32Array<ArrayBuffer>;

  constructor(fields: number) {
    this.#width = KEY_WORDS + fields;
    this.#words = this.#allocate();
  }

  get bytes(): number {
    return this.#words.byteLength;
  }

  find(key: Digest): number | undefined {
    const row = this.#probe(key[0], key[1]);
    return this.#words[row * this.#width] ? row : undefined;
  }

  /** The key must be new. Its fields are zero. */
  add(key: Digest): number {
    if (++this.size > this.#rows * MAX_LOAD) this.#grow();
    const row = this.#probe(key[0], key[1]);
    this.#words.set(key, row * this.#width);
    return row;
  }

  get(row: number, field: number): number {
    return this.#words[row * this.#width + KEY_WORDS + field] as number;
  }

  set(row: number, field: number, value: number): void {
    this.#words[row * this.#width + KEY_WORDS + field] = value;
  }

  keyAt(row: number): Digest {
    return [this.#words[row * this.#width] as number, this.#words[row * this.#width + 1] as number];
  }

  /** Later rows of the same run move up, so that no search stops at the gap. */
  remove(row: number): void {
    const [words, width, rows] = [this.#words, this.#width, this.#rows];
    let gap = row;
    for (let next = (gap + 1) % rows; words[next * width]; next = (next + 1) % rows) {
      const home = (words[next * width] as number) % rows;
      if ((next - home + rows) % rows < (next - gap + rows) % rows) continue;
      words.copyWithin(gap * width, next * width, (next + 1) * width);
      gap = next;
    }
    words.fill(0, gap * width, (gap + 1) * width);
    this.size--;
  }

  forEach(visit: (row: number) => void): void {
    for (let row = 0; row < this.#rows; row++) if (this.#words[row * this.#width]) visit(row);
  }

  /** The key's row, or the free one where it belongs. */
  #probe(first: number, second: number): number {
    const [words, width] = [this.#words, this.#width];
    let row = first % this.#rows;
    while (words[row * width] && (words[row * width] !== first || words[row * width + 1] !== second))
      row = (row + 1) % this.#rows;
    return row;
  }

  #grow(): void {
    const [old, width] = [this.#words, this.#width];
    this.#rows = Math.ceil(this.#rows * GROWTH);
    this.#words = this.#allocate();
    for (let at = 0; at < old.length; at += width) {
      if (!old[at]) continue;
      const to = this.#probe(old[at] as number, old[at + 1] as number) * width;
      for (let word = 0; word < width; word++) this.#words[to + word] = old[at + word] as number;
    }
    old.buffer.resize(0);
  }

  #allocate(): Uint32Array<ArrayBuffer> {
    return new Uint32Array(pagesOf(this.#rows * this.#width * Uint32Array.BYTES_PER_ELEMENT));
  }
}
