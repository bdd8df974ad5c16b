import type { Kube } from '../kube/client.ts';
import { guarded, isApplied, stamped } from '../kube/desired.ts';
import { hasStatus, unless } from '../kube/errors.ts';
import { type Draft, describeRef, type KubeObject, type Resource } from '../kube/objects.ts';
import { NAMESPACES } from '../kube/resources.ts';
import { isOurs } from './names.ts';

const raced = ({ kind, metadata }: Draft): Error =>
  new Error(`${kind} ${describeRef(metadata)} was changed by someone else meanwhile`);

/** Applies a draft over exactly what was observed, making its namespace if there is none. */
export async function put<T extends Draft>(
  kube: Kube,
  resource: Resource,
  draft: T,
  observed: KubeObject | undefined,
): Promise<T & KubeObject> {
  if (observed) return kube.apply(resource, guarded(draft, observed));
  const created = await kube.applyNew(resource, draft).catch(async (error: unknown) => {
    const { namespace: name } = draft.metadata;
    if (!name || !hasStatus(error, 404)) throw error;
    await unless([409], kube.create(NAMESPACES, { apiVersion: 'v1', kind: 'Namespace', metadata: { name } }));
    return kube.applyNew(resource, draft);
  });
  if (!created) throw raced(draft);
  return created;
}

/** Applies a draft unless that would change nothing. */
export async function keep(kube: Kube, resource: Resource, draft: Draft, observed?: KubeObject): Promise<void> {
  const wanted = stamped(draft);
  if (!observed || !isApplied(observed, wanted)) await put(kube, resource, wanted, observed);
}

/** Deletes an object, if we made it. */
export async function discard(kube: Kube, resource: Resource, observed: KubeObject | undefined): Promise<void> {
  if (!observed || !isOurs(observed) || observed.metadata.deletionTimestamp) return;
  if ((await kube.delete(resource, observed.metadata)) === 'changed') throw raced(observed);
}
