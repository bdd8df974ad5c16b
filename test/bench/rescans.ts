// What a new build of the advisory database costs, with 300 images stored.

import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { Trivy } from '../../lib/clients/trivy/trivy.ts';
import { Results } from '../../lib/core/findings/results.ts';
import { currentDatabase, noticeNewBuild } from '../../lib/core/images/database.ts';
import { writeAdvisoryDatabase } from '../rig/advisories.ts';
import { only, reconcileOnce, startHost } from '../rig/ashore.ts';
import { startCluster } from '../rig/cluster.ts';
import { runningPod } from '../rig/objects.ts';
import { output, tempDir } from '../rig/processes.ts';
import { startRegistry } from '../rig/registry.ts';
import { secondsFor, until, usageOf } from './measure.ts';
import { inFlight, range } from './population.ts';

const [IMAGES, COLD_STARTS] = [300, 8];
const RELEASES = ['3.97', '3.98', '3.99'];

/** Ninety packages of one of 12 bases on three releases, and ten libraries of its own. */
function contentOf(image: number) {
  const libraries = range(0, 10).map((at) => {
    const name = `library-${(image * 13 + at * 97) % 500}`;
    return [`app/node_modules/${name}/package.json`, JSON.stringify({ name, version: `1.${image % 5}.0` })];
  });
  return {
    packages: Object.fromEntries(
      range(0, 90).map((at) => [`package-${at}`, `1.${(image % 12) % (1 + (at % 6))}.0-r0`]),
    ),
    files: { 'etc/alpine-release': `${RELEASES[image % 3]}.0\n`, ...Object.fromEntries(libraries) },
  };
}

/** About 80 are found in each image. */
const advisoriesOf = (count: number) =>
  range(0, count).flatMap((at) => {
    const common = { id: `SAMPLE-2026-${1000 + at}`, severity: 'HIGH', title: `Sample advisory ${at}` };
    if (at % 4 === 0) return { ...common, ecosystem: 'npm', package: `library-${at}`, fixed: '1.4.0' };
    return RELEASES.map((release) => ({
      ...common,
      os: `alpine ${release}`,
      package: `package-${at % 90}`,
      fixed: '1.2.0-r0',
    }));
  });

export async function rescanCosts() {
  const [cluster, registry, stateDir] = [await startCluster(), await startRegistry(), tempDir()];
  const images = await inFlight(range(0, IMAGES), (at) => registry.push(`shop/service-${at}`, contentOf(at)));
  await inFlight(images.entries(), ([at, app]) => cluster.apply(runningPod('shop', `service-${at}`, { app })));
  const publish = (advisories) => registry.pushDatabase(writeAdvisoryDatabase(advisories));
  const env = {
    TRIVY_CACHE_DIR: tempDir(),
    TRIVY_SKIP_DB_UPDATE: '',
    TRIVY_DB_REPOSITORY: await publish(advisoriesOf(140)),
  };
  const options = { stateDir, env, config: only({ scans: {} }), timing: {} };
  await reconcileOnce([cluster], options);

  const host = await startHost([cluster], options);
  async function follow(advisories) {
    await publish(advisories);
    const [scanned, writes, usage] = [
      host.metrics.total('ImagesScanned'),
      cluster.writes().length,
      usageOf(host.metrics),
    ];
    const seconds = await secondsFor(() =>
      Promise.all([
        host.cleanup(),
        until(() => host.metrics.total('ImagesScanned') >= scanned + IMAGES, 'the rescans'),
      ]),
    );
    await host.drained();
    return { seconds, writes: cluster.writes().length - writes, usage: usageOf(host.metrics, usage) };
  }
  const idle = await follow([...advisoriesOf(140), { id: 'SAMPLE-2026-9', package: 'runs-nowhere', severity: 'LOW' }]);
  const changed = await follow(advisoriesOf(150));
  await host.stop();

  const [results, dir, direct] = [new Results(host.runtime.store), tempDir(), []];
  const ids = images.map(({ digest }) => ({ digest, platform: 'linux/amd64' }));
  for (const [at, id] of ids.entries()) writeFileSync(join(dir, `${at}.json`), JSON.stringify(await results.sbom(id)));
  const flags = [
    '--quiet',
    '--skip-db-update',
    '--skip-java-db-update',
    '--skip-version-check',
    '--disable-telemetry',
    '--offline-scan',
    '--list-all-pkgs=false',
    '--format=json',
  ];
  const loopSeconds = await secondsFor(async () => {
    for (const at of ids.keys())
      direct.push(
        await output('trivy', ['sbom', ...flags, `--cache-dir=${env.TRIVY_CACHE_DIR}`, `${at}.json`], { cwd: dir }),
      );
  });
  let findings = 0;
  for (const [at, id] of ids.entries()) {
    const theirs = JSON.parse(direct[at]).Results.flatMap(({ Vulnerabilities = [] }) =>
      Vulnerabilities.map((each) => `${each.VulnerabilityID} ${each.PkgName}`),
    );
    const ours = (await results.result(id)).findings.map((each) => `${each.vulnerabilityID} ${each.pkgName}`);
    if (ours.sort().join() !== theirs.sort().join()) throw new Error(`image ${at} has other findings than Trivy gives`);
    findings += ours.length;
  }

  await publish(advisoriesOf(160));
  const [before, signal] = [registry.databaseDownloads(), AbortSignal.timeout(60_000)];
  await noticeNewBuild(host.runtime, signal);
  const cold = () => ({
    ...host.runtime,
    trivy: new Trivy({ ...process.env, ...env, TRIVY_CACHE_DIR: tempDir() }, ''),
  });
  await Promise.all(range(0, COLD_STARTS).map(() => currentDatabase({ runtime: cold(), signal })));
  await cluster.stopApiServer();
  return {
    rescanVsTrivyLoop: loopSeconds / changed.seconds,
    rescanIdleWrites: idle.writes,
    databaseDownloads: registry.databaseDownloads() - before,
    rescans: { loopSeconds, findings, idle, changed },
  };
}
