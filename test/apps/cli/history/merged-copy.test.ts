// A fleet large enough for its files to be merged must give the answers that the files themselves give.
import { cpSync, readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { beforeAll, expect, it } from 'vitest';
import { Results } from '../../../../lib/core/findings/results.ts';
import { container, digestOf, finding, MINUTE, sampleIndex } from '../../../features/fleet-index/fixtures.ts';
import { ashore, fleetFlags } from '../../../rig/ashore.ts';
import { tempDir } from '../../../rig/processes.ts';

const names = Array.from({ length: 34 }, (_, at) => `c${at}`);
const index = sampleIndex();
const merged = join(index.stateDir, 'merged');
const audits = { state: { note: 'off', objects: [] }, reports: [], declared: [] };
const unaudited = { kinds: [], objects: [], failures: [], documents: { audits, evidence: { unaudited: 'off' } } };

async function scan(image, findings, name = 'libtide') {
  await index.scan(image, findings);
  const sbom = { components: [{ type: 'library', name, version: '1.0.0' }] };
  await new Results(index.store).putDescription({ digest: digestOf(image), platform: 'linux/amd64' }, { sbom });
}

function sync(cluster, ...images) {
  index.now -= MINUTE - 1;
  const containers = images.map((image) => container(image.split(':')[0], image));
  return index.sync(containers, { cluster, audits: unaudited });
}

async function answer(stateDir, args, clusters = names) {
  const targets = clusters.map((name) => ({ name, server: 'https://127.0.0.1:9', ca: '', token: 'unused' }));
  const { stdout, stderr } = await ashore([...args, '--format=json', ...fleetFlags(targets, { stateDir })]);
  return stdout ? { ...JSON.parse(stdout), generatedAt: undefined } : stderr;
}

/** The same store, where a file stands in the way of the merged copy. */
async function agreed(args, clusters) {
  const plain = tempDir();
  cpSync(index.stateDir, plain, { recursive: true, filter: (path) => path !== merged });
  writeFileSync(join(plain, 'merged'), '');
  const [ours, theirs] = await Promise.all([index.stateDir, plain].map((dir) => answer(dir, args, clusters)));
  expect(ours).toEqual(theirs);
  return ours;
}

const places = ({ matches }) => matches.map(({ cluster, workload }) => `${cluster}/${workload}`);
const mergedFiles = () => readdirSync(merged, { recursive: true }).filter((path) => path.endsWith('.parquet'));

beforeAll(async () => {
  await scan('shared:1', [finding('CVE-2026-0001')]);
  await scan('rare:1', [finding('CVE-2026-0002', 'LOW', { pkgName: 'kelp' })], 'kelp');
  for (const name of names) await sync(name, 'shared:1', ...(name === 'c33' ? ['rare:1'] : []));
});

it('merges the files once, and then follows the clusters that change or leave', async () => {
  expect(places(await agreed(['find', 'kelp']))).toEqual(['c33/rare']);
  const files = mergedFiles();
  expect(files).toHaveLength(5);

  expect(places(await agreed(['find', 'kelp'], names.slice(0, 33)))).toEqual([]);
  await scan('shared:1', [finding('CVE-2026-0003', 'CRITICAL')]);
  await sync('c1', 'shared:1', 'rare:1');
  await sync('c33', 'shared:1');
  const { images } = await agreed(['report']);
  expect(images).toMatchObject([
    { findings: { CRITICAL: 1, HIGH: 0 }, clusters: 34 },
    { findings: { LOW: 1 }, uses: [{ cluster: 'c1' }] },
  ]);
  expect(mergedFiles()).toEqual(files);
});

it('makes a damaged copy again, and names a damaged file that it would take in', async () => {
  const damage = (file) => writeFileSync(file, readFileSync(file).fill(0, 20, 40));
  for (const path of mergedFiles()) damage(join(merged, path));
  expect(places(await answer(index.stateDir, ['find', 'kelp']))).toEqual(['c1/rare']);

  const { files } = await index.manifest('c7');
  damage(join(index.stateDir, files.vulnerabilities));
  rmSync(merged, { recursive: true });
  expect(await answer(index.stateDir, ['find', 'kelp'])).toContain(`${files.vulnerabilities} is damaged`);
});
