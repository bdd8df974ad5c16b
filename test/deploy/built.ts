import { existsSync, mkdirSync, renameSync } from 'node:fs';
import { join } from 'node:path';
import { buildArtifacts } from '../../infra/artifacts.ts';
import { until } from '../../lib/base/until.ts';
import { tempDir } from '../rig/processes.ts';

/** The folder that `npm run build` would make. The files of one test run share it, so only read it. */
export async function builtArtifacts() {
  const shared = process.env.TEST_BUILDS ?? tempDir();
  const [building, claim, dist] = ['building', 'claim', 'dist'].map((name) => join(shared, name));
  // Only the caller that makes the folder gets its path back.
  if (mkdirSync(claim, { recursive: true })) {
    await buildArtifacts(building);
    renameSync(building, dist);
  }
  if (!(await until(async () => existsSync(dist), 200_000, 200))) throw new Error("another file's build has failed");
  return dist;
}
