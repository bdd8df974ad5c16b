// `npm run -s bench -- [--json] [PART...]`. docs/performance.md has the method. It reads memory from /proc, so it needs Linux.

import { cpus } from 'node:os';
import { parseArgs } from 'node:util';
import { bundle } from '../../infra/bundle.ts';
import { Kube } from '../../lib/clients/kube/client.ts';
import { PODS } from '../../lib/clients/kube/resources.ts';
import { InMemoryMetrics } from '../../lib/clients/telemetry/in-memory-metrics.ts';
import { createLog } from '../../lib/clients/telemetry/log.ts';
import { startCluster } from '../rig/cluster.ts';
import { connect } from '../rig/control-plane.ts';
import { isolateEnvironment } from '../rig/environment.ts';
import { stopAll, tempDir } from '../rig/processes.ts';
import { startRegistry } from '../rig/registry.ts';
import { admissionLatency } from './admission.ts';
import { auditRate, purgeRate, smallAudits } from './audits.ts';
import { coldStart } from './cold-start.ts';
import { monthlyCost } from './cost.ts';
import { exporterMemory } from './exporter.ts';
import { fleetCosts } from './fleet.ts';
import { forwarderMemory, largestForwarder } from './forwarder.ts';
import { idleWrites } from './idle.ts';
import { median, say } from './measure.ts';
import { pageCosts } from './page.ts';
import { populate, pushImages, range } from './population.ts';
import { relayCosts } from './relay.ts';
import { reportCosts } from './reports.ts';
import { rescanCosts } from './rescans.ts';
import {
  eventToWrite,
  firstConvergence,
  rolloutMessages,
  scansPerDigest,
  secondsToConverge,
  secondsToWrite,
} from './scans.ts';
import { waiverCost } from './waivers.ts';

const [USUAL, LARGE, ROUNDS] = [1000, 10_000, 5];
/** These start clusters of their own. The others share one, which grows. */
const SEPARATE = [
  'audits',
  'exporter',
  'reports',
  'waivers',
  'fleet',
  'page',
  'largest',
  'small-audits',
  'rescans',
  'cost',
];
const PARTS = [...SEPARATE, 'cold-start', 'admission', 'converge', 'digests', 'idle', 'events', 'relay', 'large'];
const TARGETS = {
  forwarderPeakRssMiB: ['at most', 80],
  forwarderLargestRssMiB: ['at most', 128],
  forwarderCpuMsPerPod: ['at most', 0.5],
  forwarderRssVsInformer: ['at most', 0.3],
  apiRequestsPerPod: ['at most', 2.5],
  convergeVsWriteCeiling: ['at least', 0.7],
  convergeGrowth: ['at most', 1.3],
  eventToWriteP50Ms: ['at most', 35],
  eventToWriteP99Ms: ['at most', 500],
  rolloutMessagesVsWindows: ['at most', 2],
  scansPerDigest: ['at most', 1],
  idleWrites: ['at most', 0],
  purgeVsDeleteCeiling: ['at least', 0.8],
  auditVsTrivyBatch: ['at least', 0.6],
  auditSmallVsTrivyBatch: ['at least', 0.9],
  auditRepeatVsFirst: ['at most', 0.2],
  rescanVsTrivyLoop: ['at least', 2],
  databaseDownloads: ['at most', 1],
  rescanIdleWrites: ['at most', 0],
  coldStartVsClientNode: ['at most', 1],
  relayVsDirect: ['at least', 0.5],
  relayPeakRssMiB: ['at most', 96],
  admissionP99Ms: ['at most', 10],
  exporterRssVsLimit: ['at most', 1],
  exporterExtrasRssVsLimit: ['at most', 1],
  reportsPullsPerDigest: ['at most', 1],
  reportsIdleWrites: ['at most', 0],
  reportsForwarderGrowth: ['at most', 1.1],
  waiversVsNone: ['at most', 1.1],
  fleetFindAdvisorySeconds: ['at most', 2],
  fleetFindPackageSeconds: ['at most', 2],
  fleetReportSeconds: ['at most', 10],
  fleetPeakRssMiB: ['at most', 1024],
  fleetGrowth: ['at most', 1],
  indexUpdateGrowth: ['at most', 1.2],
  pageMB: ['at most', 10],
  pageOpenSeconds: ['at most', 2],
  pageFilterMs: ['at most', 200],
  usdPerCluster: ['at most', 0.5],
};

/** Under the product's identity, so that it pays for the audit log too. */
const bareClient = (cluster) =>
  new Kube(connect(cluster), { readOnly: false, log: createLog(() => undefined), metrics: new InMemoryMetrics() });

async function measure(parts: readonly string[]) {
  const figures = {};
  async function part(name: string, work: () => Promise<object>) {
    if (!parts.includes(name)) return;
    say(`measuring ${name}`);
    Object.assign(figures, await work());
  }

  await part('audits', async () => {
    const own = await startCluster();
    const found = { ...(await auditRate(own)), ...(await purgeRate(own, bareClient(own))) };
    await own.stopApiServer();
    return found;
  });
  const image = tempDir();
  await bundle('lib/apps/cli/image-main.ts', image);
  await part('exporter', () => exporterMemory(image));
  await part('reports', () => reportCosts(image, LARGE));
  await part('waivers', waiverCost);
  await part('fleet', fleetCosts);
  await part('page', pageCosts);
  await part('small-audits', smallAudits);
  await part('rescans', rescanCosts);
  await part('cost', () => monthlyCost(USUAL));
  await part('largest', () => largestForwarder(image));
  if (parts.every((name) => SEPARATE.includes(name))) return figures;

  const [cluster, registry, stateDir] = [await startCluster(), await startRegistry(), tempDir()];
  const images = await pushImages(registry);
  await part('cold-start', () => coldStart(cluster));
  say(`creating ${USUAL} pods`);
  await populate(cluster, images, USUAL);
  await part('admission', async () =>
    admissionLatency(cluster, image, (await cluster.kube.page(PODS, { limit: 1 })).items[0]),
  );
  if (parts.every((name) => PARTS.indexOf(name) <= PARTS.indexOf('admission'))) return figures;

  Object.assign(figures, await firstConvergence(cluster, stateDir, USUAL));
  const [ours, ceiling, bare] = [[], [], bareClient(cluster)];
  for (const _ of range(0, parts.includes('converge') || parts.includes('large') ? ROUNDS : 0)) {
    ceiling.push(await secondsToWrite(cluster, bare));
    ours.push(await secondsToConverge(cluster, stateDir, USUAL));
  }
  await part('converge', async () => ({
    convergeVsWriteCeiling: median(ceiling) / median(ours),
    convergeSeconds: median(ours),
    writeSeconds: median(ceiling),
  }));
  await part('digests', () => scansPerDigest(cluster, registry, images));
  await part('idle', () => idleWrites(cluster, stateDir));
  await part('events', async () => ({
    ...(await eventToWrite(cluster, stateDir, images)),
    ...(await rolloutMessages(cluster, stateDir, images)),
  }));
  await part('relay', () => relayCosts(cluster, stateDir, USUAL, image));
  await part('large', async () => {
    await populate(cluster, images, LARGE, USUAL);
    const convergeLargeSeconds = await secondsToConverge(cluster, stateDir, LARGE);
    const convergeGrowth = convergeLargeSeconds / LARGE / (median(ours) / USUAL);
    return { convergeGrowth, convergeLargeSeconds, ...(await forwarderMemory(cluster, image, LARGE)) };
  });
  return figures;
}

const { values, positionals } = parseArgs({ options: { json: { type: 'boolean' } }, allowPositionals: true });
if (positionals.some((name) => !PARTS.includes(name))) throw new Error(`the parts are ${PARTS.join(', ')}`);
isolateEnvironment();
// A pod has neither.
delete process.env.NODE_COMPILE_CACHE;
delete process.env.NODE_EXTRA_CA_CERTS;
for (const signal of ['SIGINT', 'SIGTERM']) process.on(signal, () => stopAll().finally(() => process.exit(130)));
try {
  const figures = await measure(positionals.length > 0 ? positionals : PARTS);
  const rounded = (_key, value) =>
    typeof value === 'number' && !Number.isInteger(value) ? Number(value.toPrecision(3)) : value;
  const machine = `${cpus().length} cores, ${cpus()[0].model}, Node ${process.version}`;
  if (values.json) console.log(JSON.stringify({ ...figures, machine }, rounded, 2));
  else {
    const rows = Object.entries(TARGETS)
      .filter(([key]) => key in figures)
      .map(([key, [bound, target]]) => {
        const isMet = bound === 'at most' ? figures[key] <= target : figures[key] >= target;
        return [key, { measured: rounded(key, figures[key]), target: `${bound} ${target}`, met: isMet }];
      });
    console.table(Object.fromEntries(rows));
  }
} finally {
  await stopAll();
}
