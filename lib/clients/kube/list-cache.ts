import pLimit from 'p-limit';
import { remember } from '../../base/collections.ts';
import type { Ref } from '../../base/references.ts';
import type { KubeObject, Resource } from './objects.ts';
import type { KubeReader, ListScope } from './reader.ts';

interface ListEntry {
  readonly wanted: Set<string>;
  listed?: Promise<{ readonly found: ReadonlyMap<string, KubeObject>; readonly isComplete: boolean }>;
}

/** Requests to one cluster at a time. */
export const IN_FLIGHT = 16;

const LISTED_FROM = 16;
/** A list may fetch this many objects for each one that is wanted, and still be cheaper than single reads. */
const LISTED_PER_WANTED = 4;
const MAX_PAGE_SIZE = 1000;

type Form = Pick<ListScope, 'metadataOnly' | 'outlined'>;

/**
 * Reads objects by name. When many of one kind and namespace are expected, it first lists one page of them. All of a
 * kind must be expected before the first is read.
 */
export class ListCache {
  readonly #kube: KubeReader;
  readonly #form: Form;
  readonly #entries = new Map<string, ListEntry>();
  readonly #limit = pLimit(IN_FLIGHT);

  constructor(kube: KubeReader, form: Form) {
    this.#kube = kube;
    this.#form = form;
  }

  expect(resource: Resource, ref: Ref): void {
    this.#entry(resource, ref).wanted.add(ref.name);
  }

  async get(resource: Resource, ref: Ref): Promise<KubeObject | undefined> {
    const entry = this.#entry(resource, ref);
    if (entry.wanted.size >= LISTED_FROM && entry.wanted.has(ref.name)) {
      entry.listed ??= this.#limit(() => this.#list(resource, ref.namespace, entry.wanted));
      const { found, isComplete } = await entry.listed;
      if (isComplete || found.has(ref.name)) return found.get(ref.name);
    }
    return this.#limit(() => this.#kube.get(resource, ref, this.#form));
  }

  #entry({ kind }: Resource, { namespace }: Ref): ListEntry {
    return remember(this.#entries, `${kind}/${namespace}`, () => ({ wanted: new Set() }));
  }

  async #list(
    resource: Resource,
    namespace: string | undefined,
    wanted: ReadonlySet<string>,
  ): NonNullable<ListEntry['listed']> {
    const limit = Math.min(wanted.size * LISTED_PER_WANTED, MAX_PAGE_SIZE);
    const page = await this.#kube.page(resource, { namespace, limit, ...this.#form });
    const kept = page.items.filter(({ metadata }) => wanted.has(metadata.name));
    return { found: new Map(kept.map((object) => [object.metadata.name, object])), isComplete: !page.continue };
  }
}
