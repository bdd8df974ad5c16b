import { LRUCache } from 'lru-cache';
import pLimit from 'p-limit';
import { remember } from '../../base/collections.ts';
import type { Connection } from './connection.ts';
import { hasStatus, ignoreStatus } from './errors.ts';
import { groupOf, type Resource } from './objects.ts';
import { groupVersionPath } from './paths.ts';

export interface ServedResource extends Resource {
  readonly verbs: readonly string[];
  readonly subresources: readonly string[];
}

export interface APIResources {
  /** Every served version of every resource. Within a group, the most preferred version comes first. */
  readonly resources: readonly ServedResource[];
  /** Groups whose API did not answer. What they serve is unknown, not absent. */
  readonly failedGroups: readonly string[];
}

interface ResourceList {
  readonly resources?: readonly { name: string; kind: string; namespaced: boolean; verbs?: string[] }[];
}

interface Group {
  readonly name: string;
  readonly versions: readonly { version: string }[];
}

interface AggregatedVersion {
  readonly version: string;
  readonly freshness?: string;
  readonly resources?: readonly {
    resource: string;
    responseKind?: { kind: string };
    scope: string;
    verbs?: string[];
    subresources?: { subresource: string }[];
  }[];
}

interface Root {
  /** Aggregated discovery, on by default since Kubernetes 1.30. */
  readonly items?: readonly { metadata: { name?: string }; versions?: AggregatedVersion[] }[];
  readonly groups?: readonly Group[];
}

type Fetch = <T>(path: string, accept?: string) => Promise<T>;

const AGGREGATED = 'application/json;g=apidiscovery.k8s.io;v=v2;as=APIGroupDiscoveryList,application/json';
const found = new WeakMap<Connection, LRUCache<string, ServedResource>>();

/**
 * Finds out what a cluster serves. A kind that was found is cached briefly for the whole connection. A missing kind is
 * cached only by this instance, so work that a new CRD triggers always sees it.
 */
export class Discovery {
  readonly #fetch: Fetch;
  readonly #found: LRUCache<string, ServedResource>;
  readonly #lookups = new Map<string, Promise<ServedResource | undefined>>();
  #apiResources: Promise<APIResources> | undefined;

  constructor(connection: Connection, fetch: Fetch) {
    this.#fetch = sharingRequests(fetch);
    this.#found = remember(found, connection, () => new LRUCache({ max: 200, ttl: 30_000 }));
  }

  /** A kind in exactly this version, or `undefined` when the cluster does not serve it. */
  resolve(apiVersion: string, kind: string): Promise<ServedResource | undefined> {
    const version = apiVersion.slice(apiVersion.indexOf('/') + 1);
    return this.#lookUp(`${apiVersion} ${kind}`, () => this.#inVersions(groupOf(apiVersion), [{ version }], kind));
  }

  /** A kind in the most preferred version that serves it. */
  preferred(group: string, kind: string): Promise<ServedResource | undefined> {
    if (group === '') return this.resolve('v1', kind);
    return this.#lookUp(`${group}/* ${kind}`, async () => {
      const served = await ignoreStatus([404], this.#fetch<Group>(`/apis/${encodeURIComponent(group)}`));
      return this.#inVersions(group, served?.versions ?? [], kind);
    });
  }

  apiResources(): Promise<APIResources> {
    this.#apiResources ??= this.#readApiResources();
    return this.#apiResources;
  }

  #lookUp(id: string, search: () => Promise<ServedResource | undefined>): Promise<ServedResource | undefined> {
    return remember(this.#lookups, id, async () => {
      const known = this.#found.get(id);
      if (known) return known;
      const resource = await search();
      this.#found.set(id, resource);
      return resource;
    });
  }

  async #inVersions(group: string, versions: Group['versions'], kind: string): Promise<ServedResource | undefined> {
    for (const { version } of versions) {
      const resource = (await this.#readVersion(group, version)).find((served) => served.kind === kind);
      if (resource) return resource;
    }
    return undefined;
  }

  async #readVersion(group: string, version: string): Promise<ServedResource[]> {
    const all =
      (await ignoreStatus([404], this.#fetch<ResourceList>(groupVersionPath({ group, version }))))?.resources ?? [];
    return all
      .filter(({ name }) => !name.includes('/'))
      .map(({ name: plural, kind, namespaced, verbs = [] }) => {
        const subresources = all.flatMap(({ name }) =>
          name.startsWith(`${plural}/`) ? name.slice(plural.length + 1) : [],
        );
        return { group, version, kind, plural, namespaced, verbs, subresources };
      });
  }

  async #readApiResources(): Promise<APIResources> {
    const [core, named] = await Promise.all([
      this.#fetch<Root>('/api', AGGREGATED),
      this.#fetch<Root>('/apis', AGGREGATED),
    ]);
    if (!core.items || !named.items) return this.#readEachGroup(named.groups ?? []);
    const versions = [...core.items, ...named.items].flatMap(({ metadata, versions = [] }) =>
      versions.map((served) => ({ group: metadata.name ?? '', ...served })),
    );
    return {
      resources: versions.flatMap(fromAggregated),
      failedGroups: [...new Set(versions.filter(({ freshness }) => freshness === 'Stale').map(({ group }) => group))],
    };
  }

  async #readEachGroup(groups: readonly Group[]): Promise<APIResources> {
    const failed = new Set<string>();
    const versions = groups.flatMap(({ name, versions }) => versions.map(({ version }) => ({ name, version })));
    const lists = await pLimit(8).map([{ name: '', version: 'v1' }, ...versions], ({ name, version }) =>
      this.#readVersion(name, version).catch((error: unknown) => {
        if (!hasStatus(error, 500, 502, 503, 504)) throw error;
        failed.add(name);
        return [];
      }),
    );
    return { resources: lists.flat(), failedGroups: [...failed] };
  }
}

/** Kinds of one group are often looked up together. An answer is not kept, since the next lookup may be for a new CRD. */
function sharingRequests(fetch: Fetch): Fetch {
  const underWay = new Map<string, Promise<unknown>>();
  return <T>(path: string, accept?: string) =>
    remember(underWay, path, () => fetch(path, accept).finally(() => underWay.delete(path))) as Promise<T>;
}

function fromAggregated({ group, version, resources = [] }: AggregatedVersion & { group: string }): ServedResource[] {
  return resources.map(({ resource, responseKind, scope, verbs = [], subresources = [] }) => ({
    group,
    version,
    kind: responseKind?.kind ?? '',
    plural: resource,
    namespaced: scope === 'Namespaced',
    verbs,
    subresources: subresources.map(({ subresource }) => subresource),
  }));
}
