// Reads Kubernetes' protobuf into the objects that its JSON would give, with only the fields that are asked for.

import { hash } from 'node:crypto';
import { PbfReader } from 'pbf';
import { kubeTime } from './objects.ts';

/** Reads the value at the reader's position. `earlier` is what the field holds so far. */
export type Decoder<T> = (reader: PbfReader, earlier?: unknown) => T | undefined;

/** Every field of `T` with its number, so the compiler refuses a type with a field that would never be read. */
export type Fields<T> = { readonly [Name in keyof T]-?: readonly [number, Decoder<NonNullable<T[Name]>>] };

/** The server writes an unset string or number as an empty one, and its JSON has none. */
export const string: Decoder<string> = (reader) => reader.readString() || undefined;
export const integer: Decoder<number> = (reader) => reader.readVarint(true) || undefined;
export const flag: Decoder<boolean> = (reader) => reader.readBoolean() || undefined;
/** For a field that is absent when it is unset. */
export const boolean: Decoder<boolean> = (reader) => reader.readBoolean();
export const bytes: Decoder<Uint8Array> = (reader) => reader.readBytes();
export const strings: Decoder<readonly string[]> = repeated((reader) => reader.readString());

export function message<T>(fields: Fields<T>): Decoder<T> {
  const read = fieldReader(fields);
  return (reader) => read(reader, reader.readVarint() + reader.pos);
}

/** For a message that is all of some bytes, with no length before it. */
export function whole<T>(fields: Fields<T>): (encoded: Uint8Array) => T {
  const read = fieldReader(fields);
  return (encoded) => read(new PbfReader(encoded), encoded.length);
}

function fieldReader<T>(fields: Fields<T>): (reader: PbfReader, end: number) => T {
  const entries = Object.entries(fields) as [string, readonly [number, Decoder<unknown>]][];
  const byNumber = new Map(entries.map(([name, [number, decode]]) => [number, { name, decode }]));
  return (reader, end) => {
    if (end > reader.length) throw new SyntaxError('a protobuf message is cut short');
    const values: Record<string, unknown> = {};
    for (let number = reader.nextField(end); number !== 0; number = reader.nextField(end)) {
      const field = byNumber.get(number);
      const value = field?.decode(reader, values[field.name]);
      if (field && value !== undefined) values[field.name] = value;
    }
    if (reader.pos !== end) throw new SyntaxError('a protobuf message is malformed');
    return values as T;
  };
}

export function repeated<T>(decode: Decoder<T>): Decoder<readonly T[]> {
  return (reader, earlier = []) => {
    const values = earlier as T[];
    values.push(decode(reader) as T);
    return values;
  };
}

/** For a message that JSON shows as its one field. */
export function unwrapped<T>(decode: Decoder<T>): Decoder<T> {
  const wrapper = message<{ value: T }>({ value: [1, decode as Decoder<NonNullable<T>>] });
  return (reader) => wrapper(reader)?.value;
}

/** Adds `hash`, which changes with any of the message's fields, also those that are not read. */
export function hashed<T extends object>(decode: Decoder<T>): Decoder<T> {
  return (reader) => {
    const { buf, pos } = reader;
    const value = decode(reader);
    return value && Object.assign(value, { hash: hash('sha256', buf.subarray(pos, reader.pos)) });
  };
}

const entry = message<{ key?: string; value?: string }>({ key: [1, string], value: [2, string] });

export const stringMap: Decoder<Readonly<Record<string, string>>> = (reader, earlier = {}) => {
  const { key = '', value = '' } = entry(reader) ?? {};
  const entries = earlier as Record<string, string>;
  entries[key] = value;
  return entries;
};

const seconds = unwrapped(integer);

export const time: Decoder<string> = (reader) => {
  const epochSeconds = seconds(reader);
  return epochSeconds === undefined ? undefined : kubeTime(epochSeconds * 1000);
};
