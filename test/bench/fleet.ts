// The fleet view over the index of a large invented fleet.
import { cpSync, mkdirSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { bundle, ROOT } from '../../infra/bundle.ts';
import { folderBucket } from '../../lib/clients/store/folder.ts';
import { Store } from '../../lib/clients/store/store.ts';
import { putManifest, readManifest } from '../../lib/core/history/manifest.ts';
import { fleetFlags, tempFile } from '../rig/ashore.ts';
import { output, run, tempDir } from '../rig/processes.ts';
import { clusterName, GROUP, indexCluster } from './generate-fleet.ts';
import { median, say, secondsFor } from './measure.ts';
import { range } from './population.ts';

const CLUSTERS = 500;
/** Each is in one image of a hundred. */
const COMMANDS = {
  findAdvisory: [['find', 'CVE-2026-200500'], /is in (\d+) images/],
  findPackage: [['find', 'library-100'], /is in (\d+) images/],
  report: [['report'], /([\d,]+) of \1 images scanned/],
};

export async function fleetCosts() {
  const folder = tempDir();
  const generate = (from: number, to: number) =>
    Promise.all(
      [
        [from, (from + to) / 2],
        [(from + to) / 2, to],
      ].map((part) =>
        output(process.execPath, [join(import.meta.dirname, 'generate-fleet.ts'), folder, ...part.map(String)]),
      ),
    );
  /** The stores take turns, since the machine's speed drifts. */
  async function updateSeconds(stores: readonly string[]) {
    const [times, scannedAt] = [stores.map(() => []), Date.now()];
    for (const rollouts of range(1, 11))
      for (const [at, store] of stores.entries())
        times[at].push(await secondsFor(() => indexCluster(store, 0, { rollouts, scannedAt })));
    return times.map((each) => median(each.slice(1)));
  }

  const home = tempDir();
  mkdirSync(join(home, 'dist'));
  symlinkSync(join(ROOT, 'node_modules'), join(home, 'node_modules'));
  await bundle('lib/apps/cli/main.ts', join(home, 'dist/cli'));
  const peak = tempFile('peak.cjs', "process.on('exit', () => console.error('peak', process.resourceUsage().maxRSS));");

  async function timed(args, flags) {
    let answer;
    const seconds = await secondsFor(async () => {
      answer = await run(process.execPath, ['--require', peak, join(home, 'dist/cli/index.mjs'), ...args, ...flags]);
    });
    return { answer, seconds, peakMiB: Number(/peak (\d+)/.exec(answer.stderr)[1]) / 1024 };
  }

  async function measure(clusters: number) {
    const store = new Store(folderBucket(folder));
    const names = range(0, clusters).map(clusterName);
    // The function would have marked each as fresh by now.
    for (const name of names)
      await putManifest(store, { ...(await readManifest(store, name)), checkedAt: new Date().toISOString() });
    const flags = fleetFlags(
      names.map((name) => ({ name, server: 'https://127.0.0.1:9', ca: '', token: 'unused' })),
      { stateDir: folder },
    );
    const figures = {};
    // This one merges the clusters' files, and so leaves a warm copy.
    const first = await timed(COMMANDS.findPackage[0], flags);
    for (const [name, [args, expected]] of Object.entries(COMMANDS)) {
      const [times, peaks] = [[], []];
      for (const _ of range(0, 3)) {
        const { answer, seconds, peakMiB } = await timed(args, flags);
        times.push(seconds);
        const images = Number(expected.exec(answer.stdout)?.[1].replace(',', ''));
        if (
          images !== clusters * (name === 'report' ? 40 : 0.4) ||
          !answer.stdout.includes(`${clusters} of ${clusters} clusters read`)
        )
          throw new Error(`${args.join(' ')} gave another answer:\n${answer.stdout.slice(-1000)}${answer.stderr}`);
        peaks.push(peakMiB);
      }
      figures[name] = { seconds: median(times), peakMiB: Math.max(...peaks) };
    }
    return { ...figures, first: { seconds: first.seconds, peakMiB: first.peakMiB } };
  }

  await generate(0, GROUP);
  const [tenth, small] = [await measure(GROUP), tempDir()];
  cpSync(folder, small, { recursive: true });
  say(`generating ${CLUSTERS} clusters`);
  await generate(GROUP, CLUSTERS);
  const whole = await measure(CLUSTERS);
  const [smallUpdate, update] = await updateSeconds([small, folder]);
  const names = Object.keys(COMMANDS);
  return {
    fleetFindAdvisorySeconds: whole.findAdvisory.seconds,
    fleetFindPackageSeconds: whole.findPackage.seconds,
    fleetReportSeconds: whole.report.seconds,
    fleetFirstFindSeconds: whole.first.seconds,
    fleetPeakRssMiB: Math.max(...[...names, 'first'].map((name) => whole[name].peakMiB)),
    fleetGrowth: Math.max(...names.map((name) => whole[name].seconds / tenth[name].seconds / 10)),
    indexUpdateGrowth: update / smallUpdate,
    indexUpdateSeconds: update,
    fleet: { tenth, whole },
  };
}
