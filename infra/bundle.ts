import { rm, writeFile } from 'node:fs/promises';
import { isBuiltin } from 'node:module';
import { join } from 'node:path';
import { type BuildOptions, build, type Metafile, type Plugin } from 'esbuild';
import { pageScript } from '../lib/apps/cli/report/page/script.ts';
import { licencesOf } from './licences.ts';
import { lighterSdk } from './lighter-sdk.ts';
import { oneFirstChunk } from './one-first-chunk.ts';

export const ROOT: string = join(import.meta.dirname, '..');

/**
 * Importing one of Node's modules runs all its lazy getters, so `node:http` alone loads the whole of undici. Requiring
 * it runs none, which shortens a cold start and makes the forwarder smaller.
 */
const requireBuiltins: Plugin = {
  name: 'require-builtins',
  setup(esbuild) {
    const namespace = 'builtin';
    esbuild.onResolve({ filter: /^[a-z][\w:/]*$/ }, ({ path, kind }) =>
      kind === 'import-statement' && isBuiltin(path) ? { path, namespace } : undefined,
    );
    // esbuild copies a module's own properties, which runs the lazy ones of these. It leaves inherited ones alone.
    esbuild.onLoad({ filter: /^(node:)?(util|crypto|buffer|process)$/, namespace }, ({ path }) => ({
      contents: `module.exports = Object.create(require('${path}'));`,
    }));
    esbuild.onLoad({ filter: /./, namespace }, ({ path }) => ({ contents: `module.exports = require('${path}');` }));
    // The AWS SDK has an `import()` of this one, for plain HTTP. Such a module must name its exports.
    esbuild.onResolve({ filter: /^node:http$/ }, ({ path, kind }) =>
      kind === 'dynamic-import' ? { path, namespace: 'named' } : undefined,
    );
    esbuild.onLoad({ filter: /./, namespace: 'named' }, () => ({
      contents: "const http = require('node:http'); export const { Agent, request } = http; export default http;",
    }));
  },
};

/** prom-client's own entry loads all its collectors, and with them Node's cluster and worker modules. */
const onlyMetricTypes: Plugin = {
  name: 'only-metric-types',
  setup(esbuild) {
    esbuild.onLoad({ filter: /[\\/]prom-client[\\/]index\.js$/ }, () => ({
      contents: ['Registry', 'Counter', 'Gauge', 'Histogram']
        .map((name) => `export { default as ${name} } from './lib/${name.toLowerCase()}.js';`)
        .join('\n'),
    }));
  },
};

/** Puts the fleet page's finished script in place of the code that builds it. `inputs` gets that script's files. */
const builtPageScript = (inputs: string[]): Plugin => ({
  name: 'built-page-script',
  setup(esbuild) {
    esbuild.onLoad({ filter: /[\\/]report[\\/]page[\\/]script\.ts$/ }, async () => {
      const { text, inputs: used } = await pageScript();
      inputs.push(...used);
      return { contents: `export const pageScript = async () => (${JSON.stringify({ text })});` };
    });
  },
});

/** A bundled `import()` of CommonJS has no named exports, though it has them when Node runs the source. */
function refuseImportsOfCommonJs({ inputs }: Metafile): void {
  for (const [file, { imports }] of Object.entries(inputs))
    for (const { path, kind } of imports)
      if (kind === 'dynamic-import' && inputs[path]?.format === 'cjs')
        throw new Error(`${file} has an import() of ${path}, which is CommonJS: import it at the top of a file`);
}

/** Bundles an entry file as `index.mjs`. Each `import()` is a file of its own, and costs nothing until it runs. */
export async function bundle(entry: string, outdir: string): Promise<void> {
  await rm(outdir, { recursive: true, force: true });
  const inPage: string[] = [];
  const options = {
    absWorkingDir: ROOT,
    entryPoints: { index: entry },
    outdir,
    outExtension: { '.js': '.mjs' },
    bundle: true,
    splitting: true,
    format: 'esm',
    platform: 'node',
    target: 'node24',
    // The AWS SDK's ES modules can be tree-shaken, and its CommonJS cannot.
    mainFields: ['module', 'main'],
    // The same goes for yaml, which offers its ES modules only under this name.
    alias: { yaml: './node_modules/yaml/browser/index.js' },
    // Identifiers are not minified, so that stack traces stay readable.
    minifySyntax: true,
    minifyWhitespace: true,
    lineLimit: 200,
    banner: {
      js: [
        "import{createRequire as __require_from}from'node:module';const require=__require_from(import.meta.url);",
        // zod would compile each schema at its first use, which costs more than it saves on small documents.
        'globalThis.__zod_globalConfig??={jitless:true};',
      ].join(''),
    },
    // It has a native module, so the package depends on it. No function imports it.
    external: ['@duckdb/node-api'],
    plugins: [requireBuiltins, onlyMetricTypes, lighterSdk, builtPageScript(inPage)],
    metafile: true,
    logLevel: 'warning',
  } satisfies BuildOptions;
  if (entry.startsWith('functions/')) {
    const draft = await build({ ...options, write: false, logLevel: 'silent' });
    options.plugins.push(oneFirstChunk(ROOT, draft.metafile, [entry, 'lib/apps/lambda/aws-runtime.ts']));
  }
  const { metafile } = await build(options);
  refuseImportsOfCommonJs(metafile);
  const inputs = Object.keys(metafile.inputs).map((input) => join(ROOT, input));
  await writeFile(join(outdir, 'THIRD-PARTY.txt'), await licencesOf([...inputs, ...inPage]));
}
