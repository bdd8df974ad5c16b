import { PbfReader, PbfWriter } from 'pbf';
import { openEnvelope } from '../../lib/clients/kube/protobuf-stream.ts';

/** A message's fields. One with a length has its `value`, and every one has all its `bytes`. */
function fieldsOf(encoded: Uint8Array) {
  const [reader, fields] = [new PbfReader(encoded), []];
  while (reader.pos < encoded.length) {
    const [start, number] = [reader.pos, reader.nextField()];
    const value = reader.type === 2 ? Buffer.from(reader.readBytes()) : void reader.skip(reader.type);
    fields.push({ number, value, bytes: encoded.subarray(start, reader.pos) });
  }
  return fields;
}

function field(number: number, value: Uint8Array) {
  const header = new PbfWriter();
  header.writeTag(number, 2);
  header.writeVarint(value.length);
  return Buffer.concat([header.finish(), value]);
}

/** Returns a function that makes a copy. With no schema, a value counts as text if all of it is printable. */
function copier(encoded: Uint8Array, copyOf) {
  const changes = (text: string) => copyOf(JSON.stringify(text), 1) !== JSON.stringify(text);
  let isFixed = true;
  const parts = fieldsOf(encoded).map(({ number, value, bytes }) => {
    const text = value?.toString('latin1') ?? '';
    const copy = /^[ -~]*$/.test(text)
      ? changes(text) && ((at: number) => Buffer.from(JSON.parse(copyOf(JSON.stringify(text), at))))
      : copier(value, copyOf);
    isFixed &&= !copy;
    return copy ? (at: number) => field(number, copy(at)) : () => bytes;
  });
  return isFixed ? undefined : (at: number) => Buffer.concat(parts.map((part) => part(at)));
}

/** A list in protobuf, for `withCopies`. `copyOf` rewrites each of an item's strings, as JSON. */
export function protobufList(body: Buffer, copyOf) {
  const [metadata, ...items] = fieldsOf(openEnvelope(body)).map(({ value }) => value);
  const first = (encoded: Buffer) => fieldsOf(encoded)[0].value;
  return {
    items: items.map((original) => ({ name: `${first(first(original))}`, original, copy: copier(original, copyOf) })),
    encode(makers, next: string) {
      // Of two values for one field, the later counts.
      const end = field(1, Buffer.concat([metadata, field(3, Buffer.from(next))]));
      return [Buffer.from('k8s\0'), field(2, Buffer.concat([end, ...makers.map((make) => field(2, make()))]))];
    },
  };
}
