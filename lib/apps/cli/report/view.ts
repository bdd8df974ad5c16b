// What the commands that show the fleet have in common: choosing clusters and a format, and delivering the answer.

import { mkdir, mkdtemp, writeFile } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { dirname, extname, join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { messageOf } from '../../../base/errors.ts';
import { type FleetSet, readFleetSet } from '../../../core/waivers/fleet-set.ts';
import { type Backend, chosenClusters } from '../../backend/backend.ts';
import { openBackend } from '../../backend/options.ts';
import { Terminal } from '../../terminal/terminal.ts';
import { MAX_DATABASE_AGE_MS } from '../operate/database-age.ts';
import type { Scope } from './clusters.ts';
import { exitStatusOf } from './exit-status.ts';
import type { Export } from './exports/export.ts';
import { FORMATS, type Format, type ScopeOptions, type ViewOptions } from './options.ts';
import type { Presentation } from './presentation.ts';
import { asCsv, asJson, asTables, conclusionOf } from './text.ts';

const BAR_WIDTH = 24;
/** A name with no ending, such as /dev/stdout, promises no format. */
const FORMAT_BY_ENDING = new Map<string, Format>([
  ['.json', 'json'],
  ['.csv', 'csv'],
  ['.html', 'html'],
  ['.htm', 'html'],
  ['.sarif', 'sarif'],
  ['.asff', 'asff'],
  ['.txt', 'table'],
  ['.table', 'table'],
  ['', 'table'],
]);

export function formatOf({ format, output = '', open }: ViewOptions): Format {
  // In kubectl, -o names a format.
  if (FORMATS.includes(output as Format)) throw new Error(`--output names a file; did you mean --format ${output}?`);
  const implied = format ?? FORMAT_BY_ENDING.get(extname(output).toLowerCase());
  if (open && (output === '-' || ((format || output) && implied !== 'html')))
    throw new Error('--open opens the page; leave out --format, and give --output a name that ends with .html');
  if (open) return 'html';
  if (implied) return implied;
  const endings = [...FORMAT_BY_ENDING.keys()].filter(Boolean).join(', ');
  throw new Error(`no format has the ending of ${output}; use ${endings}, or give --format`);
}

export function scopeOf(
  options: ScopeOptions,
  backend: Scope['backend'],
  clusters: readonly string[],
  fleetSet: FleetSet,
): Scope {
  return {
    ...{ backend, clusters, fleetSet, owners: options.owner, onlyFixable: options.fixable },
    namespaces: { include: options.namespace ?? [], exclude: options.excludeNamespace ?? [] },
    now: Date.now(),
    maxDatabaseAgeMs: options.maxDatabaseAge ?? MAX_DATABASE_AGE_MS,
    progress: () => undefined,
  };
}

/** Every cluster is read live, unless `usesIndex` is given. */
export async function inScope<T>(
  options: ScopeOptions & Pick<ViewOptions, 'failOn'>,
  look: (scope: Scope, backend: Backend) => Promise<T>,
  { usesIndex = false } = {},
): Promise<T> {
  const terminal = new Terminal('warn');
  await using backend = await openBackend(options, terminal.log);
  const clusters = await chosenClusters(backend, options.cluster);
  if (clusters.length === 0) throw new Error('the fleet has no clusters');
  const progress = (step: string, done: number, total: number): void => {
    const bar = '█'.repeat((BAR_WIDTH * done) / (total || 1)).padEnd(BAR_WIDTH, '░');
    terminal.progress(step && `${bar} ${done}/${total} ${step}`);
  };
  await using index = usesIndex
    ? await (await import('../history/open-index.ts')).openIndex(backend, clusters, options)
    : undefined;
  const scope = { ...scopeOf(options, backend, clusters, await readFleetSet(backend.store)), index, progress };
  return await look(scope, backend).finally(() => terminal.progress(''));
}

export async function deliver(
  view: Presentation,
  format: Format,
  options: ViewOptions,
  { alsoUnseen, exported }: { readonly alsoUnseen?: string | undefined; readonly exported?: Export | undefined },
): Promise<void> {
  const { limit, failOn, open } = options;
  const asExport = (): string => {
    if (!exported) throw new Error(`only find and report have the format ${format}`);
    return exported.text(view.data);
  };
  const formats = {
    table: () => asTables(view, limit || Number.POSITIVE_INFINITY),
    json: () => asJson(view.data),
    csv: () => asCsv(view),
    html: async () => (await import('./page/page.ts')).asPage(view, options),
    sarif: asExport,
    asff: asExport,
  };
  const text = await formats[format]();
  const output = options.output ?? (open ? join(await mkdtemp(join(tmpdir(), 'ashore-')), 'fleet.html') : undefined);
  await write(text, output);
  if (open && output) await openInBrowser(output);
  if (output || format !== 'table') console.error(conclusionOf(view));
  const exitStatus = exitStatusOf(view.data, failOn, { alsoUnseen, maxFeedAgeMs: options.maxDatabaseAge });
  if (exitStatus) console.error(`ashore: ${exitStatus.message}`);
  process.exitCode = exitStatus?.exitCode;
}

/** The page has been written, so a machine with no browser gets only a warning. */
async function openInBrowser(file: string): Promise<void> {
  const { default: open } = await import('open');
  await open(pathToFileURL(file).href).catch((error: unknown) =>
    console.error(`warning: cannot start a browser: ${messageOf(error)}`),
  );
}

export async function write(text: string, file: string | undefined): Promise<void> {
  if (!file || file === '-') return void process.stdout.write(text);
  await mkdir(dirname(file), { recursive: true });
  await writeFile(file, text);
  console.error(`Wrote ${file}`);
}
