import { expect, it } from 'vitest';
import { readManifest } from '../../../lib/core/history/manifest.ts';
import { only, startAshore } from '../../rig/ashore.ts';
import { startCluster } from '../../rig/cluster.ts';
import { ownedBy, runningPod, workload } from '../../rig/objects.ts';
import { startRegistry } from '../../rig/registry.ts';
import { scansOf, VULNERABLE } from '../scans/fixtures.ts';

it('reads a cluster again for a new or a removed workload, and not for a pod that replaces one like it', async () => {
  const [cluster, registry] = await Promise.all([startCluster(), startRegistry()]);
  const app = await registry.push('shop/web', VULNERABLE);
  const labels = { app: 'web' };
  const web = await cluster.apply(workload('StatefulSet', 'shop', 'web', { image: app.tagged }));
  const addPod = (name) =>
    cluster.apply(runningPod('shop', name, { app }, { metadata: { labels, ownerReferences: ownedBy(web) } }));
  const first = await addPod('web-0');
  const host = await startAshore([cluster], { config: only({ scans: {}, index: {} }) });
  await host.drained();
  const manifest = () => readManifest(host.runtime.store, cluster.name);
  const before = await manifest();

  await addPod('web-1');
  await cluster.delete(first);
  const owners = async () => (await scansOf(cluster, 'shop'))['statefulset-web-app'].metadata.ownerReferences;
  await expect.poll(owners).toMatchObject([{ name: 'web-1' }]);
  await host.drained();
  expect(await manifest()).toEqual(before);

  const other = await cluster.apply(runningPod('shop', 'other', { app }));
  await expect.poll(async () => (await manifest()).sequence).toBe(before.sequence + 1);
  await cluster.delete(other);
  await expect.poll(async () => (await manifest()).sequence).toBe(before.sequence + 2);
});
