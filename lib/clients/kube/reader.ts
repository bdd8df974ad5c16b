import { text } from 'node:stream/consumers';
import type { Ref } from '../../base/references.ts';
import type { ApiRequest, Connection } from './connection.ts';
import { Discovery } from './discovery.ts';
import { ApiError, ignoreStatus } from './errors.ts';
import { parseJson, splitLines, splitList, withoutManagedFields } from './json.ts';
import { apiVersionOf, type KubeObject, type Resource } from './objects.ts';
import { collectionPath, objectPath } from './paths.ts';

export interface ListScope {
  /** All namespaces when absent. */
  readonly namespace?: string | undefined;
  readonly labelSelector?: string | undefined;
  readonly fieldSelector?: string | undefined;
  readonly metadataOnly?: boolean | undefined;
  /** The objects may then come without them. */
  readonly ignoresManagedFields?: boolean | undefined;
}

export interface PageOptions extends ListScope {
  readonly limit?: number;
  readonly continue?: string | undefined;
  /** Any state from this resource version on will do, so the server answers from memory, in one page. */
  readonly notOlderThan?: string | undefined;
}

interface PageEnd {
  readonly resourceVersion: string;
  /** Absent on the last page. */
  readonly continue: string | undefined;
  /** How many objects follow this page. Absent on the last page, and for a list with a selector. */
  readonly remainingItemCount?: number | undefined;
}

export interface Page<T> extends PageEnd {
  readonly items: readonly T[];
}

export interface WatchOptions extends ListScope {
  /** Without one, the watch begins with every existing object and then a bookmark (a streaming list). */
  readonly resourceVersion?: string;
  readonly timeoutSeconds: number;
  readonly idleMs: number;
}

export interface WatchEvent {
  readonly type: 'ADDED' | 'MODIFIED' | 'DELETED' | 'BOOKMARK';
  readonly object: KubeObject;
}

interface WatchFailure {
  readonly type: 'ERROR';
  readonly object: { code?: number; message?: string; details?: { retryAfterSeconds?: number } };
}

const PAGE_SIZE = 500;
const metadataAs = (kind: string): string => `application/json;as=${kind};g=meta.k8s.io;v=v1,application/json`;

/** The reading half of the cluster client. Objects are raw JSON, so no field is ever dropped. */
export class KubeReader {
  readonly discovery: Discovery;
  readonly #connection: Connection;
  readonly #signal: AbortSignal | undefined;

  constructor(connection: Connection, signal?: AbortSignal) {
    this.#connection = connection;
    this.#signal = signal;
    this.discovery = new Discovery(connection, (path, accept) => this.request({ method: 'GET', path, accept }));
  }

  /** Such as `v1.34.1-eks-1a2b3c4`. */
  serverVersion(): Promise<string> {
    return this.#connection.serverVersion(this.#signal);
  }

  /** `undefined` when there is no such object. */
  async get<T extends KubeObject = KubeObject>(
    resource: Resource,
    { namespace, name }: Ref,
    { metadataOnly }: Pick<ListScope, 'metadataOnly'> = {},
  ): Promise<T | undefined> {
    const path = objectPath(resource, namespace, name);
    const accept = metadataOnly ? metadataAs('PartialObjectMetadata') : undefined;
    const object = await ignoreStatus([404], this.request<T>({ method: 'GET', path, accept }));
    return object && typed(resource, object);
  }

  /** Every object, one in memory at a time. Returns the list's resource version. */
  async *list<T extends KubeObject = KubeObject>(
    resource: Resource,
    options: PageOptions = {},
  ): AsyncGenerator<T, string> {
    let end = yield* this.#page<T>(resource, options);
    while (end.continue !== undefined) end = yield* this.#page<T>(resource, { ...options, continue: end.continue });
    return end.resourceVersion;
  }

  /** One page, for work that checkpoints. An expired continue token is an `ApiError` with status 410. */
  async page<T extends KubeObject = KubeObject>(resource: Resource, options: PageOptions = {}): Promise<Page<T>> {
    const items: T[] = [];
    const page = this.#page<T>(resource, options);
    for (let next = await page.next(); ; next = await page.next()) {
      if (next.done) return { items, ...next.value };
      items.push(next.value);
    }
  }

  /** Resolves once the server has accepted the watch. An ERROR event is thrown like the HTTP status it carries. */
  async watch(resource: Resource, options: WatchOptions): Promise<AsyncGenerator<WatchEvent>> {
    const { namespace, labelSelector, fieldSelector, metadataOnly, resourceVersion, timeoutSeconds, idleMs } = options;
    const start = resourceVersion
      ? { resourceVersion }
      : { sendInitialEvents: true, resourceVersionMatch: 'NotOlderThan' };
    const body = await this.#connection.open({
      method: 'GET',
      path: collectionPath(resource, namespace),
      query: { watch: true, allowWatchBookmarks: true, labelSelector, fieldSelector, timeoutSeconds, ...start },
      accept: metadataOnly ? metadataAs('PartialObjectMetadata') : undefined,
      signal: this.#signal,
      idleMs,
    });
    return watchEvents(resource, body, options);
  }

  protected async request<T>(request: ApiRequest): Promise<T> {
    return parseJson<T>(await text(await this.#connection.open({ ...request, signal: this.#signal })));
  }

  async *#page<T extends KubeObject>(resource: Resource, options: PageOptions): AsyncGenerator<T, PageEnd> {
    const { namespace, labelSelector, fieldSelector, metadataOnly, notOlderThan, limit = PAGE_SIZE } = options;
    const start = notOlderThan
      ? { resourceVersion: notOlderThan, resourceVersionMatch: 'NotOlderThan' }
      : { limit, continue: options.continue };
    const body = await this.#connection.open({
      method: 'GET',
      path: collectionPath(resource, namespace),
      query: { labelSelector, fieldSelector, ...start },
      accept: metadataOnly ? metadataAs('PartialObjectMetadataList') : undefined,
      signal: this.#signal,
    });
    const items = splitList(body);
    try {
      let next = await items.next();
      for (; !next.done; next = await items.next()) yield typed(resource, parseJson<T>(trimmed(next.value, options)));
      const { metadata } = parseJson<{ metadata: PageEnd }>(next.value);
      const { resourceVersion, remainingItemCount } = metadata;
      // Lists of custom resources end with an empty token rather than none.
      return { resourceVersion, remainingItemCount, continue: metadata.continue || undefined };
    } finally {
      await items.return('');
    }
  }
}

/**
 * Sets `apiVersion` and `kind`. List items lack them, and metadata-only objects have those of PartialObjectMetadata.
 */
function typed<T extends KubeObject>(resource: Resource, object: T): T {
  const type = { apiVersion: apiVersionOf(resource), kind: resource.kind };
  // They come first, so that an object has the same JSON in a list and in a watch.
  return { ...type, ...object, ...type };
}

const trimmed = (text: string, { ignoresManagedFields }: ListScope): string =>
  ignoresManagedFields ? withoutManagedFields(text) : text;

async function* watchEvents(
  resource: Resource,
  body: AsyncIterable<Buffer>,
  scope: ListScope,
): AsyncGenerator<WatchEvent> {
  for await (const line of splitLines(body)) {
    const event = parseEvent(trimmed(line, scope));
    if (event.type === 'ERROR') {
      const { code = 500, message, details } = event.object;
      throw new ApiError(code, `watch of ${resource.plural}: ${code} ${message}`, details?.retryAfterSeconds);
    }
    yield { type: event.type, object: typed(resource, event.object) };
  }
}

/** Throws a `SyntaxError` that does not quote the line, which may hold a Secret. */
function parseEvent(line: string): WatchEvent | WatchFailure {
  try {
    const event = parseJson<WatchEvent | WatchFailure>(line);
    if (event.type === 'ERROR' || event.object.metadata.resourceVersion) return event;
  } catch {}
  throw new SyntaxError('a watch sent a line that is no event');
}
