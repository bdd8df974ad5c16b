import { text } from 'node:stream/consumers';
import type { Ref } from '../../base/references.ts';
import type { ApiRequest, Connection } from './connection.ts';
import { listItems, typed, type WatchEvent, watchEvents } from './decode.ts';
import { Discovery } from './discovery.ts';
import { ignoreStatus } from './errors.ts';
import { parseJson } from './json.ts';
import type { KubeObject, Resource } from './objects.ts';
import { outlineOf } from './outlines.ts';
import { collectionPath, objectPath } from './paths.ts';
import { type ListMeta, PROTOBUF } from './protobuf-stream.ts';

export interface ListScope {
  /** All namespaces when absent. */
  readonly namespace?: string | undefined;
  readonly labelSelector?: string | undefined;
  readonly fieldSelector?: string | undefined;
  readonly metadataOnly?: boolean | undefined;
  /** Pods and built-in workloads may then come as their outline (see outlines.ts), and without managed fields. */
  readonly outlined?: boolean | undefined;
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

const PAGE_SIZE = 500;
const JSON_TYPE = 'application/json';

/** `metadataKind` is what the server is to convert its answer to, if only metadata is wanted. */
function acceptFor(resource: Resource, { metadataOnly, outlined }: ListScope, metadataKind: string): string {
  const types = outlined && outlineOf(resource) ? [PROTOBUF, JSON_TYPE] : [JSON_TYPE];
  return (
    metadataOnly ? [...types.map((type) => `${type};as=${metadataKind};g=meta.k8s.io;v=v1`), JSON_TYPE] : types
  ).join();
}

/** The reading half of the cluster client. Unless a list asks for less, objects are raw JSON, so no field is dropped. */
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
    const accept = acceptFor(resource, { metadataOnly }, 'PartialObjectMetadata');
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

  /** Every object, with one page in memory at a time. No request is open while the caller works on a page. */
  async *pages<T extends KubeObject = KubeObject>(
    resource: Resource,
    options: PageOptions,
  ): AsyncGenerator<readonly T[]> {
    let next: string | undefined;
    do {
      const page = await this.page<T>(resource, { ...options, continue: next });
      yield page.items;
      next = page.continue;
    } while (next);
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
    const { namespace, labelSelector, fieldSelector, resourceVersion, timeoutSeconds, idleMs } = options;
    const start = resourceVersion
      ? { resourceVersion }
      : { sendInitialEvents: true, resourceVersionMatch: 'NotOlderThan' };
    const body = await this.#connection.open({
      method: 'GET',
      path: collectionPath(resource, namespace),
      query: { watch: true, allowWatchBookmarks: true, labelSelector, fieldSelector, timeoutSeconds, ...start },
      accept: acceptFor(resource, options, 'PartialObjectMetadata'),
      signal: this.#signal,
      idleMs,
    });
    return watchEvents(resource, body);
  }

  protected async request<T>(request: ApiRequest): Promise<T> {
    return parseJson<T>(await text(await this.#connection.open({ ...request, signal: this.#signal })));
  }

  async *#page<T extends KubeObject>(resource: Resource, options: PageOptions): AsyncGenerator<T, PageEnd> {
    const { namespace, labelSelector, fieldSelector, notOlderThan, limit = PAGE_SIZE } = options;
    const start = notOlderThan
      ? { resourceVersion: notOlderThan, resourceVersionMatch: 'NotOlderThan' }
      : { limit, continue: options.continue };
    const body = await this.#connection.open({
      method: 'GET',
      path: collectionPath(resource, namespace),
      query: { labelSelector, fieldSelector, ...start },
      accept: acceptFor(resource, options, 'PartialObjectMetadataList'),
      signal: this.#signal,
    });
    const end = yield* listItems(resource, body) as AsyncGenerator<T, ListMeta>;
    const { resourceVersion, remainingItemCount } = end;
    // Lists of custom resources end with an empty token rather than none.
    return { resourceVersion, remainingItemCount, continue: end.continue || undefined };
  }
}
