// Builds dist/: a zip for each function, the forwarder's bundle and the generated CloudFormation resources.
import { mkdir, readdir, readFile, rm, writeFile } from 'node:fs/promises';
import { basename, join } from 'node:path';
import { zipSync } from 'fflate';
import { bundle, ROOT } from './bundle.ts';
import { RESOURCES } from './resources.ts';

const DIST = join(ROOT, 'dist');
/** Fixed, so that a function whose code has not changed is not deployed again. */
const ZIP_TIME = new Date(2000, 0, 1);

async function packageFunction(entryFile: string): Promise<void> {
  const dir = join(DIST, 'functions', basename(entryFile, '.ts'));
  await bundle(join('functions', entryFile), dir);
  const files = await Promise.all((await readdir(dir)).map(async (name) => [name, await readFile(join(dir, name))]));
  await writeFile(`${dir}.zip`, zipSync(Object.fromEntries(files), { mtime: ZIP_TIME, os: 3, attrs: 0o644 << 16 }));
}

await rm(DIST, { recursive: true, force: true });
await mkdir(DIST);
await Promise.all([
  ...(await readdir(join(ROOT, 'functions'))).map(packageFunction),
  bundle('lib/forwarder/main.ts', join(DIST, 'forwarder')),
  writeFile(join(DIST, 'resources.json'), JSON.stringify({ Resources: RESOURCES }, null, 2)),
]);
