import { beforeAll, expect, it } from 'vitest';
import { reconcileOnce } from '../../rig/ashore.ts';
import { startCluster } from '../../rig/cluster.ts';
import { ownedBy, workload } from '../../rig/objects.ts';
import { tempDir } from '../../rig/processes.ts';
import { auditsIn, forgetAudits, idsOf, policies, policy, reportsIn } from './fixtures.ts';

let clusters;
beforeAll(async () => {
  clusters = await Promise.all(['east', 'west'].map((name) => startCluster({ name })));
  for (const cluster of clusters) {
    const owner = await cluster.apply(workload('Deployment', 'shop', 'api'));
    await cluster.apply(workload('ReplicaSet', 'shop', 'api-1', { metadata: { ownerReferences: ownedBy(owner) } }));
  }
});

const stateDir = tempDir();
async function audit(cluster, rego?: object) {
  await forgetAudits(cluster);
  await cluster.apply(policies('shop', rego ?? {}));
  const host = await reconcileOnce([cluster], { stateDir, config: auditsIn('shop', { kinds: ['ReplicaSet'] }) });
  const { 'replicaset-api-1': report } = await reportsIn(cluster, 'shop');
  return { ids: idsOf(report), checks: report.report.checks, runs: host.metrics.total('AuditRuns') };
}

it("reuses another cluster's assessment only for the same object under the same policies", async () => {
  const [east, west] = clusters;
  const own = await audit(east, policy('ours', 'ReplicaSet'));
  const plain = await audit(west);
  expect([own.runs, plain.runs, own.ids.length - plain.ids.length]).toEqual([1, 1, 1]);
  expect(await audit(east)).toEqual({ ...plain, runs: 0 });
  expect(await audit(west, policy('ours', 'ReplicaSet'))).toEqual({ ...own, runs: 0 });

  const timed = policy('timed', 'ReplicaSet', 'time.now_ns() > 0');
  expect([(await audit(east, timed)).runs, (await audit(west, timed)).runs]).toEqual([1, 1]);
});
