// Runs the page's shell blocks in order, in one shell, as a reader would paste them.

import { readdirSync, readFileSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { expect, it } from 'vitest';
import { reader } from '../apps/cli/report/pages.ts';
import { KYVERNO_CRDS } from '../features/exceptions/fixtures.ts';
import { writeAdvisoryDatabase } from '../rig/advisories.ts';
import { startCluster } from '../rig/cluster.ts';
import { runningPod } from '../rig/objects.ts';
import { freePort, output, run, tempDir } from '../rig/processes.ts';
import { startRegistry } from '../rig/registry.ts';

const ROOT = join(import.meta.dirname, '../..');

/** A folder that works as a clone does, so that what the commands write stays out of the real one. */
function linkedClone() {
  const clone = tempDir();
  for (const name of readdirSync(ROOT).filter((name) => !['.ashore', 'ashore.log', 'fleet.html'].includes(name)))
    symlinkSync(join(ROOT, name), join(clone, name));
  return clone;
}

it('leads from a bare cluster to findings, and through an example of each feature', async () => {
  const [cluster, registry] = await Promise.all([startCluster({ crds: KYVERNO_CRDS }), startRegistry()]);
  const image = await registry.push('shop/api', { packages: { libtide: '1.0.0-r0', openssl: '3.1.0-r0' } });
  await cluster.apply(runningPod('shop', 'api', { app: image }));
  const page = readFileSync(join(ROOT, 'docs/getting-started.md'), 'utf8');
  const blocks = [...page.matchAll(/^```sh\n(.*?)^```/gms)].map(([, block]) => block);
  const script = ['shopt -s expand_aliases', "trap 'kill $(jobs -p) 2>/dev/null || :' EXIT", ...blocks].join('\n');
  const [clone, port] = [linkedClone(), String(await freePort())];

  const { code, stdout, stderr } = await run('timeout', ['280', 'bash', '-eo', 'pipefail', '-s'], {
    input: script.replaceAll('8082', port),
    cwd: clone,
    env: {
      ...process.env,
      KUBECONFIG: cluster.adminKubeconfig,
      KUBECACHEDIR: tempDir(),
      TRIVY_CACHE_DIR: writeAdvisoryDatabase(),
      npm_config_update_notifier: 'false',
    },
  });

  expect(code, stdout + stderr).toBe(0);
  expect(stdout).toMatch(/^shop +pod-api-app-\w+/m);
  expect(stdout).toMatch(/^shop +pod-api +Trivy/m);
  expect(reader(readFileSync(join(clone, 'fleet.html'), 'utf8'))('#q=libtide').rows('Matches')).not.toEqual([]);
  expect(stdout).toMatch(/openssl.*3\.1\.0-r0/);
  expect(stdout).toContain('- Add the label team');
  expect(stdout).toMatch(/^shop +pod-api-app +shop\/api .*Trivy/m);
  expect(stdout).toMatch(/^k8s-pss-baseline-0.1 .*\d/m);
  expect(stdout).toContain('service/web condition met');
  expect(stdout).toContain('/v2/tour/event {"watched":{"Namespace":"ashore-tour","Name":"web"}');
  expect(stdout).toContain('policyName: ashore-tour');
  // The page's `kill` must reach `ashore run` through npm.
  await expect
    .poll(() => output('ps', ['-eww', '-o', 'args']))
    .not.toContain(`--listener-address http://127.0.0.1:${port}`);
}, 300_000);
