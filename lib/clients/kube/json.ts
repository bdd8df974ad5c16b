declare global {
  interface JSON {
    rawJSON(text: string): unknown;
    isRawJSON(value: unknown): value is { readonly rawJSON: string };
  }
}

const LONG_NUMBER = /[:,[]\s*-?\d{16,}\s*[,\]}]/;

function keepLongIntegers(_key: string, value: unknown, context?: { source?: string }): unknown {
  const isRounded = Number.isInteger(value) && !Number.isSafeInteger(value);
  return isRounded && context?.source !== undefined ? JSON.rawJSON(context.source) : value;
}

/** Kubernetes has 64-bit integers. Those that a double would round stay `JSON.rawJSON`, and so are written back exactly. */
export function parseJson<T>(text: string): T {
  return JSON.parse(text, LONG_NUMBER.test(text) ? keepLongIntegers : undefined);
}

const [NEWLINE, QUOTE, BACKSLASH, OPEN_BRACE, CLOSE_BRACE, OPEN_BRACKET, CLOSE_BRACKET] = Buffer.from('\n"\\{}[]');

/** Splits a watch into its lines. */
export async function* splitLines(chunks: AsyncIterable<Buffer>): AsyncGenerator<string> {
  let parts: Buffer[] = [];
  for await (const chunk of chunks) {
    let start = 0;
    for (let end = chunk.indexOf(NEWLINE as number); end !== -1; end = chunk.indexOf(NEWLINE as number, start)) {
      yield join(parts, chunk.subarray(start, end));
      parts = [];
      start = end + 1;
    }
    if (start < chunk.length) parts.push(chunk.subarray(start));
  }
  if (parts.length > 0) throw new Error('the stream ended in the middle of a line');
}

function join(parts: readonly Buffer[], last: Buffer): string {
  return (parts.length === 0 ? last : Buffer.concat([...parts, last])).toString();
}

/**
 * Yields each item of a List as it arrives and returns the rest, with `items` empty. Memory then follows the largest
 * object and not the page, which is what lets the forwarder fit its limit. `items` is a List's only top-level array.
 */
export async function* splitList(chunks: AsyncIterable<Buffer>): AsyncGenerator<string, string> {
  const scanner = new ListScanner();
  for await (const chunk of chunks) yield* scanner.feed(chunk);
  return Buffer.from(scanner.envelope).toString();
}

const ITEM_DEPTH = 2;
/** Inside an item: all up to the next brace that matters, or to a string that this chunk does not end. It cannot fail. */
const PASSED_OVER = /[^"{}]*(?:(?:"[^"\\]*(?:\\.[^"\\]*)*"|\{\})[^"{}]*)*/y;

class ListScanner {
  readonly envelope: number[] = [];
  #parts: Buffer[] = [];
  #depth = 0;
  #inItems = false;
  #inString = false;
  #escaped = false;

  feed(chunk: Buffer): string[] {
    const items: string[] = [];
    const text = chunk.toString('latin1');
    let start = 0;
    for (let at = 0; at < chunk.length; at++) {
      // A regular expression is compiled to machine code even where JavaScript is not.
      if (this.#inItems && this.#depth > ITEM_DEPTH && !this.#inString) {
        PASSED_OVER.lastIndex = at;
        PASSED_OVER.test(text);
        at = PASSED_OVER.lastIndex;
        if (at === chunk.length) break;
      }
      // The rest of a string that began in an earlier chunk.
      if (this.#inString && this.#inItems && !this.#escaped) {
        while (at < chunk.length - 1 && chunk[at] !== QUOTE && chunk[at] !== BACKSLASH) at++;
      }
      const byte = chunk[at] as number;
      const wasInItems = this.#inItems;
      if (this.#inString) {
        this.#inString = this.#escaped || byte !== QUOTE;
        this.#escaped = !this.#escaped && byte === BACKSLASH;
      } else if (byte === QUOTE) {
        this.#inString = true;
      } else if (byte === OPEN_BRACE || byte === OPEN_BRACKET) {
        if (this.#depth === ITEM_DEPTH) start = at;
        if (++this.#depth === ITEM_DEPTH) this.#inItems = byte === OPEN_BRACKET;
      } else if (byte === CLOSE_BRACE || byte === CLOSE_BRACKET) {
        if (--this.#depth < ITEM_DEPTH) this.#inItems = false;
        if (this.#inItems && this.#depth === ITEM_DEPTH) {
          items.push(join(this.#parts, chunk.subarray(start, at + 1)));
          this.#parts = [];
        }
      }
      if (!(wasInItems && this.#inItems)) this.envelope.push(byte);
    }
    if (this.#inItems && this.#depth > ITEM_DEPTH) this.#parts.push(chunk.subarray(start));
    return items;
  }
}
