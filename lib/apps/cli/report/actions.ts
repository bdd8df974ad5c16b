import { folderBucket } from '../../../clients/store/folder.ts';
import { Store } from '../../../clients/store/store.ts';
import { refreshNamedFeeds } from '../../../core/feeds/refresh.ts';
import { type BackendOptions, openBackend } from '../../backend/options.ts';
import { Terminal } from '../../terminal/terminal.ts';
import type { Scope } from './clusters.ts';
import { Export } from './exports/export.ts';
import { find } from './find.ts';
import type { Format, ViewOptions } from './options.ts';
import { FactCollector } from './page/facts/collector.ts';
import type { Facts } from './page/facts/facts.ts';
import { presentFound } from './present-found.ts';
import { presentReport } from './present-report.ts';
import { parseQuery, secretQuery } from './query.ts';
import { report } from './report.ts';
import { readSbom } from './sbom.ts';
import { SECTIONS, type Section } from './sections.ts';
import { asJson } from './text.ts';
import { deliver, formatOf, inScope, write } from './view.ts';

export async function findInFleet(
  what: string,
  version: string | undefined,
  options: ViewOptions & { readonly secrets?: boolean },
): Promise<void> {
  const query = options.secrets ? secretQuery(what, version) : parseQuery(what, version);
  const format = formatOf(options);
  const { data, exported } = await answer(options, format, (scope, exported) =>
    find(scope, query, options.severity ?? 'UNKNOWN', exported),
  );
  await deliver(presentFound(data), format, options, { alsoUnseen: data.inconclusive, exported });
}

export async function reportOnFleet(
  options: ViewOptions & { readonly section?: readonly Section[]; readonly allObjects?: boolean },
): Promise<void> {
  const format = formatOf(options);
  const { section: asked, allObjects, failOn } = options;
  if (format === 'csv' && asked && asked.length > 1) throw new Error('a CSV file holds one table; give one --section');
  if (allObjects && (asked ? !asked.includes('checks') : format === 'csv'))
    throw new Error('--all-objects lists failed checks; give --section checks');
  if (failOn?.exploited && asked && !asked.includes('images'))
    throw new Error('--fail-on exploited needs the section images');
  // What --fail-on judges must not depend on the format.
  const sections = asked ?? (format === 'csv' && !failOn ? ['images'] : SECTIONS);
  const minSeverity = options.severity ?? 'UNKNOWN';
  let facts: Facts | undefined;
  const { data, exported } = await answer(options, format, async (scope, exported) => {
    const page = format === 'html' ? new FactCollector(scope, sections) : undefined;
    const made = await report(scope, sections, minSeverity, { allObjects, exported, page });
    facts = await page?.facts(made.coverage, minSeverity);
    return made;
  });
  const unaudited = asked?.includes('checks') ? data.coverage.audits?.clusters.find(({ note }) => note) : undefined;
  const alsoUnseen = unaudited && `${unaudited.name} is not audited. ${unaudited.note}`;
  await deliver(presentReport(data, sections, { allObjects, facts }), format, options, { alsoUnseen, exported });
}

function answer<T>(
  options: ViewOptions,
  format: Format,
  look: (scope: Scope, exported: Export | undefined) => Promise<T>,
): Promise<{ readonly data: T; readonly exported: Export | undefined }> {
  const isExport = format === 'sarif' || format === 'asff';
  if (options.omitWaived && !isExport) throw new Error('--omit-waived is for the formats sarif and asff');
  return inScope(
    options,
    async (scope, backend) => {
      if (backend.kind === 'local') {
        const { ownerLabels = [], feeds } = await backend.fleet.settings();
        if (options.owner && ownerLabels.length === 0)
          throw new Error('--owner needs ownerLabels in the fleet settings; give --fleet-config');
        // No `ashore run` may be there to read the feeds that --fleet-config names.
        const { log } = new Terminal('warn');
        await refreshNamedFeeds({ store: backend.store, log, now: Date.now, host: 'local' }, feeds, false);
      }
      const exported = isExport ? new Export(format, options, backend) : undefined;
      return { data: await look(scope, exported), exported };
    },
    { usesIndex: !options.live },
  );
}

export async function printSbom(
  reference: string,
  options: BackendOptions & { readonly platform?: string; readonly output?: string },
): Promise<void> {
  // The local store is a folder, and can be read with no kubeconfig.
  await using backend = options.stage === undefined ? undefined : await openBackend(options, new Terminal().log);
  const store = backend?.store ?? new Store(folderBucket(options.stateDir));
  await write(asJson(await readSbom(store, reference, options.platform)), options.output);
}
