/** A bucket: each entry is a value or another bucket. */
export type BoltBucket = Map<string, string | BoltBucket>;

const PAGE = 4096;
const [HEADER, ELEMENT] = [16, 16];
const FLAGS = { leaf: 0x02, meta: 0x04, freelist: 0x10 };

/** Writes a bbolt file in which each bucket is one leaf, as long as it needs to be. That holds 65,535 entries. */
export function boltFile(root: BoltBucket): Buffer {
  const pages: Buffer[] = [];
  let nextId = 3;

  function page(id: number, flags: number, count: number, bodyBytes: number) {
    const length = Math.ceil((HEADER + bodyBytes) / PAGE);
    const bytes = Buffer.alloc(length * PAGE);
    bytes.writeBigUInt64LE(BigInt(id), 0);
    bytes.writeUInt16LE(flags, 8);
    bytes.writeUInt16LE(count, 10);
    bytes.writeUInt32LE(length - 1, 12);
    return bytes;
  }

  /** Returns the bucket's header: its root page, and a sequence of 0. */
  function writeBucket(bucket: BoltBucket): Buffer {
    const entries = [...bucket]
      .map(([key, value]) => ({
        key: Buffer.from(key),
        isBucket: value instanceof Map,
        value: value instanceof Map ? writeBucket(value) : Buffer.from(value),
      }))
      .sort((a, b) => Buffer.compare(a.key, b.key));
    const id = nextId;
    const leaf = page(
      id,
      FLAGS.leaf,
      entries.length,
      entries.reduce((sum, { key, value }) => sum + ELEMENT + key.length + value.length, 0),
    );
    let dataAt = HEADER + entries.length * ELEMENT;
    for (const [index, { key, value, isBucket }] of entries.entries()) {
      const at = HEADER + index * ELEMENT;
      for (const [field, number] of [Number(isBucket), dataAt - at, key.length, value.length].entries())
        leaf.writeUInt32LE(number, at + field * 4);
      dataAt += key.copy(leaf, dataAt);
      dataAt += value.copy(leaf, dataAt);
    }
    pages.push(leaf);
    nextId += leaf.length / PAGE;
    const header = Buffer.alloc(16);
    header.writeBigUInt64LE(BigInt(id));
    return header;
  }

  const rootHeader = writeBucket(root);
  function meta(id: number) {
    const bytes = page(id, FLAGS.meta, 0, 64);
    const body = bytes.subarray(HEADER);
    for (const [field, number] of [0xed0cdaed, 2, PAGE].entries()) body.writeUInt32LE(number, field * 4);
    rootHeader.copy(body, 16);
    // The freelist's page, the page count and the transaction id.
    for (const [field, number] of [2, nextId, id].entries()) body.writeBigUInt64LE(BigInt(number), 32 + field * 8);
    const fnv1a = body
      .subarray(0, 56)
      .reduce((hash, byte) => BigInt.asUintN(64, (hash ^ BigInt(byte)) * 0x100000001b3n), 0xcbf29ce484222325n);
    body.writeBigUInt64LE(fnv1a, 56);
    return bytes;
  }
  return Buffer.concat([meta(0), meta(1), page(2, FLAGS.freelist, 0, 0), ...pages]);
}
