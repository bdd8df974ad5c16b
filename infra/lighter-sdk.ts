// Edits that keep the AWS SDK from loading, at a function's start, what Ashore never uses. One that no longer matches
// after an upgrade of the SDK costs only time.

import { readFile } from 'node:fs/promises';
import type { Plugin } from 'esbuild';

/** The SSM client registers some 140 classes of error. An error with no class keeps its name and message. */
function onlyUsedSchemas(source: string): string {
  const names = new Map(source.matchAll(/^const (_\w+) = (".*");$/gm).map(([, name, text]) => [name, text]));
  return (
    source
      .replace(/^n0_registry\.registerError\((?!ParameterNotFound\$).*$/gm, '')
      // esbuild keeps an unused schema that has a computed key.
      .replace(/\[(_\w+)\]:/g, (computed, name: string) => (names.has(name) ? `${names.get(name)}:` : computed))
  );
}

/** Asking whether there are web streams loads them. Only the SDK's handler for browsers makes one. */
const withoutWebStreams = (source: string): string => source.replaceAll('typeof ReadableStream', '"undefined"');

const EDITS: readonly (readonly [RegExp, (source: string) => string])[] = [
  [/[\\/]client-ssm[\\/]dist-es[\\/]schemas[\\/]schemas_0\.js$/, onlyUsedSchemas],
  [/[\\/]@smithy[\\/]core[\\/]dist-es[\\/].*(util-stream|retry)[\\/].*\.js$/, withoutWebStreams],
];

export const lighterSdk: Plugin = {
  name: 'lighter-sdk',
  setup(esbuild) {
    for (const [filter, edit] of EDITS)
      esbuild.onLoad({ filter }, async ({ path }) => ({ contents: edit(await readFile(path, 'utf8')) }));
  },
};
