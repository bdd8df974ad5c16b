import { join } from 'node:path';
import { expect, it } from 'vitest';
import { bundle, ROOT } from '../../infra/bundle.ts';
import { tempFile } from '../rig/ashore.ts';
import { tempDir } from '../rig/processes.ts';

it('refuses an import() of CommonJS, whose named exports a bundle would lose', async () => {
  const entry = tempFile('entry.ts', `await import(${JSON.stringify(join(ROOT, 'node_modules/yaml/dist/index.js'))});`);

  await expect(bundle(entry, tempDir())).rejects.toThrow(/entry\.ts has an import\(\) of .*yaml.*CommonJS/);
});
