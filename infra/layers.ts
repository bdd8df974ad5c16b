// The rules for imports. CONTRIBUTING.md explains the layers.
import { posix } from 'node:path';

/** Lowest first. A folder may import only itself and the folders before it. */
const FOLDERS: readonly string[] = [
  'base',
  ...['telemetry', 'aws', 'kube', 'queue', 'relay', 'store', 'tables', 'trivy', 'fleet', 'sinks'].map(
    (name) => `clients/${name}`,
  ),
  ...['settings', 'informer', 'controller', 'webhook', 'findings'].map((name) => `core/${name}`),
  ...['waivers', 'feeds', 'exports', 'images', 'reports', 'history'].map((name) => `core/${name}`),
  'features',
  ...['registry', 'terminal', 'forwarder', 'webhook-server', 'exporter', 'relay', 'cleanup'].map(
    (name) => `apps/${name}`,
  ),
  ...['admin', 'indexer', 'lambda', 'host', 'backend', 'cli'].map((name) => `apps/${name}`),
];

/** Static, type-only and dynamic imports and re-exports. Biome has formatted the code, so the spelling is fixed. */
const RELATIVE_IMPORT = /\b(?:from |import |import\(\s*)['`](\.\.?\/[^'`]+\.tsx?)['`]/g;

/** The local host stands in for Lambda, and so loads the functions' entry files by name, as Lambda does. */
const isHostLoadingFunction = (from: string, to: string): boolean =>
  from.startsWith('lib/apps/host/') && /^functions\/\$\{\w+\}\.ts$/.test(to);

const featureOf = (path: string): string | undefined => /^lib\/features\/([^/]+)\//.exec(path)?.[1];

/** Files outside lib/ are above every layer. -1 for a file in lib/ that is in none. */
function rankOf(path: string): number {
  return path.startsWith('lib/') ? FOLDERS.findIndex((folder) => path.startsWith(`lib/${folder}/`)) : FOLDERS.length;
}

function problemWith(from: string, to: string): string | undefined {
  if (isHostLoadingFunction(from, to)) return undefined;
  if (to.includes('${')) return 'its target is computed, so it cannot be checked';
  if (rankOf(to) > rankOf(from)) return 'that is in a higher layer';
  if (!featureOf(to) || featureOf(to) === featureOf(from)) return undefined;
  if (featureOf(from)) return 'features share code through core/, and never import each other';
  const file = to.split('/').slice(3).join('/');
  if (file === 'feature.ts')
    return from.startsWith('lib/apps/registry/') ? undefined : 'only the registry imports descriptors';
  return file === 'index.ts' || from.startsWith('functions/') ? undefined : "use the feature's index.ts";
}

function cyclesIn(imports: ReadonlyMap<string, readonly string[]>): string[] {
  const cycles: string[] = [];
  const finished = new Set<string>();
  function visit(file: string, path: readonly string[]): void {
    if (path.includes(file))
      return void cycles.push(`cycle: ${[...path.slice(path.indexOf(file)), file].join(' -> ')}`);
    if (finished.has(file)) return;
    for (const next of imports.get(file) ?? []) visit(next, [...path, file]);
    finished.add(file);
  }
  for (const file of imports.keys()) visit(file, []);
  return cycles;
}

/** Takes each file's text by its path from the project's root, and returns a line for each broken rule. */
export function importProblems(sources: ReadonlyMap<string, string>): string[] {
  const imports = new Map(
    sources.entries().map(([file, text]) => {
      const targets = text.matchAll(RELATIVE_IMPORT).map(([, target = '']) => posix.join(posix.dirname(file), target));
      return [file, [...new Set(targets)]];
    }),
  );
  const misplaced = imports.entries().flatMap(([from, targets]) =>
    rankOf(from) === -1
      ? [`${from} is in no layer; move it, or add its folder to infra/layers.ts`]
      : targets.flatMap((to) => {
          const problem = problemWith(from, to);
          return problem ? `${from} imports ${to}: ${problem}` : [];
        }),
  );
  return [...misplaced, ...cyclesIn(imports)];
}
