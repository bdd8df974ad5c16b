// esbuild makes a chunk for each set of `import()`s that share code, so a function would start by opening ninety files.
// Here each file that is imported later first imports all that a start needs. That then falls into one chunk.

import { readFile } from 'node:fs/promises';
import { join } from 'node:path';
import type { Metafile, Plugin } from 'esbuild';

/** `first` are the files that every start loads, as `metafile` of an earlier build names them. None may await at its top. */
export function oneFirstChunk(root: string, { inputs, outputs }: Metafile, first: readonly string[]): Plugin {
  const needed = new Set(first);
  for (const file of needed)
    for (const { path, kind } of inputs[file]?.imports ?? []) if (kind !== 'dynamic-import') needed.add(path);
  const entries = Object.values(outputs).flatMap(({ entryPoint }) => entryPoint ?? []);
  // One that a start needs would make a cycle.
  const later = entries.filter((file) => inputs[file]?.format === 'esm' && !needed.has(file));
  const importsOf = (files: readonly string[]): string =>
    files.map((file) => `import ${JSON.stringify(join(root, file))};`).join('');
  const preludes = new Map([
    ...later.map((file) => [join(root, file), importsOf(first)] as const),
    [join(root, first[0] as string), importsOf(first.slice(1))],
  ]);
  return {
    name: 'one-first-chunk',
    setup(esbuild) {
      esbuild.onLoad({ filter: /\.[jt]s$/, namespace: 'file' }, async ({ path }) => {
        const prelude = preludes.get(path);
        return prelude === undefined
          ? undefined
          : { contents: prelude + (await readFile(path, 'utf8')), loader: 'default' };
      });
    },
  };
}
