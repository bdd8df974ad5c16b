import { remember } from '../../base/collections.ts';
import { ignoreStatus } from '../../clients/kube/errors.ts';
import type { KubeObject } from '../../clients/kube/objects.ts';
import type { ClusterContext } from '../../core/controller/cluster-context.ts';
import type { AuditedObject, FailureRow } from '../../core/findings/inventory-rows.ts';
import { ownerFinder } from '../../core/findings/ownership.ts';
import { kindNamed, REPLICA_SETS } from '../../core/reports/audits/kinds.ts';
import { workloadOf } from '../../core/waivers/place.ts';

type Subject = Pick<FailureRow, 'workload' | 'owner'>;

/**
 * Finds what a report does not say of its object: its workload, and whose it is. It lists a kind's metadata once for each
 * namespace, and only when the answer is needed.
 */
export async function subjectFinder(
  clusterContext: ClusterContext,
  { needsWorkloads, isFiltered }: { readonly needsWorkloads: boolean; readonly isFiltered: boolean },
): Promise<(object: AuditedObject) => Promise<Subject>> {
  const kube = clusterContext.kube('off');
  const ownerOf = await ownerFinder(clusterContext, isFiltered);
  const lists = new Map<string, Promise<Map<string, KubeObject>>>();

  async function read({ kind, namespace, name }: AuditedObject): Promise<KubeObject | undefined> {
    const resource = kindNamed(kind);
    if (!resource) return undefined;
    const byName = await remember(lists, `${kind} ${namespace}`, async () => {
      // Reports outlast the grant to list their objects.
      const listing = Array.fromAsync(kube.list(resource, { namespace, metadataOnly: true, outlined: true }));
      const objects = (await ignoreStatus(isFiltered ? [] : [403], listing)) ?? [];
      return new Map(objects.map((object) => [object.metadata.name, object]));
    });
    return byName.get(name);
  }

  return async (audited) => {
    const { kind, namespace, name } = audited;
    const object = ownerOf || (needsWorkloads && kind === REPLICA_SETS.kind) ? await read(audited) : undefined;
    const workload = object ? workloadOf(object) : { kind, name };
    if (!ownerOf) return { workload };
    const top = (await read({ ...workload, namespace })) ?? object;
    return { workload, owner: await ownerOf({ namespace, labels: top?.metadata.labels }) };
  };
}
