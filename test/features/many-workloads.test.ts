import pLimit from 'p-limit';
import { expect, it } from 'vitest';
import { folderBucket } from '../../lib/clients/store/folder.ts';
import { Store } from '../../lib/clients/store/store.ts';
import { CONFIG_AUDIT_REPORTS } from '../../lib/core/reports/audits/api.ts';
import { SCANS } from '../../lib/features/scans/api.ts';
import { only, reconcileOnce } from '../rig/ashore.ts';
import { startCluster } from '../rig/cluster.ts';
import { rollOut, workload } from '../rig/objects.ts';
import { tempDir } from '../rig/processes.ts';
import { absentImage, imageCrds, storeScan, VULNERABILITIES } from './reports/images/fixtures.ts';

const WORKLOADS = 100;

it("reads a namespace's many owners by lists, in a first sync and in a resync", async () => {
  const cluster = await startCluster();
  await cluster.installCrds(await imageCrds());
  const [store, image] = [new Store(folderBucket(tempDir())), absentImage('127.0.0.1:1', 'shop/api')];
  await storeScan(store, image);
  await pLimit(8).map(Array(WORKLOADS).keys(), async (at) =>
    rollOut(cluster, await cluster.apply(workload('Deployment', 'shop', `w${at}`)), 'r1', image),
  );
  const config = only({ scans: {}, audits: { kinds: ['ReplicaSet'] }, reports: { kinds: [VULNERABILITIES.kind] } });

  for (const _ of ['first sync', 'resync']) {
    const before = cluster.auditLog().length;
    await reconcileOnce([cluster], { config, runtime: { store } });
    const singleReads = cluster
      .auditLog()
      .slice(before)
      .filter(({ verb, objectRef }) => verb === 'get' && objectRef?.apiGroup === 'apps');
    expect(singleReads.length).toBeLessThan(WORKLOADS);
    for (const resource of [SCANS, CONFIG_AUDIT_REPORTS, VULNERABILITIES])
      expect(await cluster.list(resource, 'shop')).toHaveLength(WORKLOADS);
  }
});
