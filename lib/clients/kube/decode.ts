// Turns the body of a list or a watch into objects, one at a time.

import { ApiError, type Status } from './errors.ts';
import { parseJson, splitLines, splitList } from './json.ts';
import { apiVersionOf, type KubeObject, type Resource } from './objects.ts';
import { type Outline, outlineOf } from './outlines.ts';
import { isProtobuf, type ListMeta, readStatus, splitProtobufList, splitProtobufWatch } from './protobuf-stream.ts';

export interface WatchEvent {
  readonly type: 'ADDED' | 'MODIFIED' | 'DELETED' | 'BOOKMARK';
  readonly object: KubeObject;
}

type Frame = WatchEvent | { readonly type: 'ERROR'; readonly object: Status };

/**
 * Sets `apiVersion` and `kind`. List items lack them, and metadata-only objects have those of PartialObjectMetadata.
 */
export function typed<T extends KubeObject>(resource: Resource, object: T): T {
  const type = { apiVersion: apiVersionOf(resource), kind: resource.kind };
  // They come first, so that an object has the same JSON in a list and in a watch.
  return { ...type, ...object, ...type };
}

export async function* listItems(
  resource: Resource,
  body: AsyncGenerator<Buffer>,
): AsyncGenerator<KubeObject, ListMeta> {
  const { outline, chunks } = await formOf(resource, body);
  try {
    if (outline) return yield* mapped(splitProtobufList(chunks), (encoded) => typed(resource, outline(encoded)));
    const rest = yield* mapped(splitList(chunks), (text) => typed(resource, parseJson<KubeObject>(text)));
    return parseJson<{ metadata: ListMeta }>(rest).metadata;
  } finally {
    await body.return(undefined);
  }
}

/** An ERROR event is thrown like the HTTP status it carries. */
export async function* watchEvents(resource: Resource, body: AsyncGenerator<Buffer>): AsyncGenerator<WatchEvent> {
  const { outline, chunks } = await formOf(resource, body);
  const frames = outline
    ? mapped(splitProtobufWatch(chunks), ({ type, encoded }) =>
        checkedFrame(() => ({ type, object: type === 'ERROR' ? readStatus(encoded) : outline(encoded) }) as Frame),
      )
    : mapped(splitLines(chunks), (line) => checkedFrame(() => parseJson<Frame>(line)));
  try {
    for await (const { type, object } of frames) {
      if (type === 'ERROR') {
        const { code = 500, message, details } = object;
        throw new ApiError(code, `watch of ${resource.plural}: ${code} ${message}`, details?.retryAfterSeconds);
      }
      yield { type, object: typed(resource, object) };
    }
  } finally {
    await body.return(undefined);
  }
}

/** Throws a `SyntaxError` that does not quote the event, which may hold a Secret. */
function checkedFrame(parse: () => Frame): Frame {
  try {
    const frame = parse();
    if (frame.type === 'ERROR' || frame.object.metadata.resourceVersion) return frame;
  } catch {}
  throw new SyntaxError('a watch sent a line that is no event');
}

/** The whole body, and its outline if it is protobuf. No other kind is ever asked for in that form. */
async function formOf(
  resource: Resource,
  body: AsyncGenerator<Buffer>,
): Promise<{ readonly outline?: Outline | undefined; readonly chunks: AsyncIterable<Buffer> }> {
  const outline = outlineOf(resource);
  if (!outline) return { chunks: body };
  const start: Buffer = (await body.next()).value ?? Buffer.alloc(0);
  async function* chunks(): AsyncGenerator<Buffer> {
    yield start;
    yield* body;
  }
  return { outline: isProtobuf(start) ? outline : undefined, chunks: chunks() };
}

async function* mapped<T, U, End>(items: AsyncGenerator<T, End>, map: (item: T) => U): AsyncGenerator<U, End> {
  for (let next = await items.next(); ; next = await items.next()) {
    if (next.done) return next.value;
    yield map(next.value);
  }
}
