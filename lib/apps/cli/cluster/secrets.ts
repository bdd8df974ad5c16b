import type { Ref } from '../../../base/references.ts';
import type { Kube } from '../../../clients/kube/client.ts';
import { isApplied } from '../../../clients/kube/desired.ts';
import type { StringMap } from '../../../clients/kube/objects.ts';
import { NAMESPACES, SECRETS } from '../../../clients/kube/resources.ts';
import { INSTALLED } from '../../../core/settings/chart.ts';

/** Makes its namespace too, since the chart may not be there yet. */
export async function putSecret(kube: Kube, ref: Ref, data: StringMap): Promise<void> {
  const namespace = { apiVersion: 'v1', kind: 'Namespace', metadata: { name: ref.namespace ?? '' } };
  if (!(await kube.get(NAMESPACES, namespace.metadata))) await kube.createWithApply(NAMESPACES, namespace);
  const secret = { apiVersion: 'v1', kind: 'Secret', metadata: { ...ref, labels: INSTALLED }, data };
  const found = await kube.get(SECRETS, ref);
  if (!found || !isApplied(found, secret)) await kube.apply(SECRETS, secret);
}
