// A checkout bundles the page's script when a page is written. In the installed command, infra/bundle.ts has replaced
// this file with its result.
import { dirname, resolve } from 'node:path';
import { fileURLToPath } from 'node:url';
import { build, type Plugin } from 'esbuild';

/** The page shares modules with the commands. Only what it calls is taken from those, and never Node's own. */
const onlyWhatIsCalled: Plugin = {
  name: 'only-what-is-called',
  setup(esbuild) {
    esbuild.onResolve({ filter: /^node:/ }, () => ({ external: true, sideEffects: false }));
    esbuild.onResolve({ filter: /^\..*\.ts$/ }, ({ path, resolveDir }) => ({
      path: resolve(resolveDir, path),
      sideEffects: false,
    }));
  },
};

/** `inputs` are the files that have code in it. */
export async function pageScript(): Promise<{ readonly text: string; readonly inputs: readonly string[] }> {
  const entry = fileURLToPath(import.meta.resolve('#page'));
  const { outputFiles, metafile } = await build({
    absWorkingDir: dirname(entry),
    entryPoints: [entry],
    ...{ bundle: true, minify: true, write: false, metafile: true, format: 'esm', target: 'es2024' },
    ...{ jsx: 'automatic', jsxImportSource: 'preact', lineLimit: 500, logLevel: 'error' },
    alias: { 'csv-stringify/sync': 'csv-stringify/browser/esm/sync' },
    banner: { js: '// Includes Preact, TanStack Table and csv-stringify (MIT), and lru-cache (BlueOak-1.0.0).' },
    plugins: [onlyWhatIsCalled],
  });
  const [{ inputs, imports }] = Object.values(metafile.outputs) as [(typeof metafile.outputs)[string]];
  if (imports[0]) throw new Error(`the page's script needs ${imports[0].path}, which a browser does not have`);
  const used = Object.keys(inputs).filter((input) => inputs[input]?.bytesInOutput);
  return { text: outputFiles[0]?.text ?? '', inputs: used.map((input) => resolve(dirname(entry), input)) };
}
