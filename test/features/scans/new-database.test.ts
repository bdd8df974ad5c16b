// From a new build of the advisory database to its finding, with no command given.

import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { beforeAll, expect, it } from 'vitest';
import { Trivy } from '../../../lib/clients/trivy/trivy.ts';
import { Results } from '../../../lib/core/findings/results.ts';
import { currentDatabase, noticeNewBuild } from '../../../lib/core/images/database.ts';
import { SAMPLE_ADVISORIES, writeAdvisoryDatabase } from '../../rig/advisories.ts';
import { startAshore } from '../../rig/ashore.ts';
import { startCluster } from '../../rig/cluster.ts';
import { runningPod } from '../../rig/objects.ts';
import { tempDir } from '../../rig/processes.ts';
import { startRegistry } from '../../rig/registry.ts';
import { CLEAN, idsIn, scansIn, scansOf, VULNERABLE } from './fixtures.ts';

const NEW = { id: 'SAMPLE-2026-0999', package: 'kelp-zip', fixed: '9.0.0-r0', severity: 'CRITICAL' };
const stateDir = tempDir();
let east, west, registry, host, env, clean;
const publish = (advisories) => registry.pushDatabase(writeAdvisoryDatabase(advisories));
const writes = () => east.writes().length + west.writes().length;
async function cleanUp() {
  await host.cleanup();
  await host.drained();
}

beforeAll(async () => {
  [east, west, registry] = await Promise.all([
    startCluster({ name: 'east' }),
    startCluster({ name: 'west' }),
    startRegistry(),
  ]);
  clean = await registry.push('clean', CLEAN);
  const flawed = await registry.push('flawed', VULNERABLE);
  for (const cluster of [east, west]) await cluster.apply(runningPod('shop', 'p', { clean, flawed }));
  env = { TRIVY_CACHE_DIR: tempDir(), TRIVY_SKIP_DB_UPDATE: '', TRIVY_DB_REPOSITORY: await publish(SAMPLE_ADVISORIES) };
  host = await startAshore([east, west], { stateDir, env, config: scansIn('shop') });
  await host.drained();
  await cleanUp();
});

it('downloads a build once, and looks no further while its digest stays', async () => {
  const before = [writes(), host.metrics.total('ImagesScanned')];
  await cleanUp();
  expect([registry.databaseDownloads(), writes(), host.metrics.total('ImagesScanned')]).toEqual([1, ...before]);
});

it('writes nothing to a cluster when a build changes no finding, not even at a resync', async () => {
  const before = writes();
  const builtAt = new Date();
  await registry.pushDatabase(
    writeAdvisoryDatabase([...SAMPLE_ADVISORIES, { ...NEW, package: 'runs-nowhere' }], { builtAt }),
  );
  await cleanUp();
  await host.stopWatching();
  await host.watch();
  await host.drained();
  const { databaseBuiltAt } = await new Results(host.runtime.store).result({ ...clean, platform: 'linux/amd64' });
  expect([databaseBuiltAt, writes(), registry.databaseDownloads()]).toEqual([builtAt.toISOString(), before, 2]);
});

it('shows a new advisory in every cluster after the next cleanup, and writes only the scans that it changes', async () => {
  const [before, pulls] = [writes(), registry.pulls(clean)];
  await publish([...SAMPLE_ADVISORIES, NEW]);
  await cleanUp();
  for (const cluster of [east, west]) expect(idsIn((await scansOf(cluster, 'shop'))['pod-p-clean'])).toEqual([NEW.id]);
  expect([writes() - before, registry.pulls(clean), registry.databaseDownloads()]).toEqual([2, pulls, 3]);
});

it('gives functions that start cold one download between them, and another if the stored copy is damaged', async () => {
  await host.stop();
  const startCold = (count) =>
    Promise.all(
      Array.from({ length: count }, () => {
        const trivy = new Trivy({ ...process.env, ...env, TRIVY_CACHE_DIR: tempDir() }, '');
        return currentDatabase({ runtime: { ...host.runtime, trivy }, signal: AbortSignal.timeout(60_000) });
      }),
    );
  const [before] = await startCold(3);
  expect(registry.databaseDownloads()).toBe(3);

  await publish(SAMPLE_ADVISORIES);
  await noticeNewBuild(host.runtime, AbortSignal.timeout(60_000));
  // A function died while it was downloading.
  await host.runtime.store.bucket.write('advisories/claims/download', Buffer.from(String(Date.now() - 600_000)));
  const [after, ...others] = new Set(await startCold(5));
  expect([after > before, others, registry.databaseDownloads()]).toEqual([true, [], 4]);

  writeFileSync(join(stateDir, 'advisories/shared.zst'), 'damaged');
  expect([await startCold(2), registry.databaseDownloads()]).toEqual([[after, after], 5]);
});
