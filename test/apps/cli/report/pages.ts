// Writes pages, and reads them as their script does.

import { gunzipSync } from 'node:zlib';
import { gapTable } from '../../../../lib/apps/cli/report/coverage-tables.ts';
import { byFile, checkMatchTable, matchTable } from '../../../../lib/apps/cli/report/found-tables.ts';
import { FactCollector } from '../../../../lib/apps/cli/report/page/facts/collector.ts';
import { parseAddress } from '../../../../lib/apps/cli/report/page/model/address.ts';
import { modelOf } from '../../../../lib/apps/cli/report/page/views/model.ts';
import { presentReport } from '../../../../lib/apps/cli/report/present-report.ts';
import { report } from '../../../../lib/apps/cli/report/report.ts';
import { SECTIONS } from '../../../../lib/apps/cli/report/sections.ts';
import { columnsFor } from '../../../../lib/apps/cli/report/table.ts';

export async function reportView(
  scope,
  { sections = SECTIONS, minSeverity = 'UNKNOWN', alter = (facts) => facts } = {},
) {
  const page = new FactCollector(await scope, sections);
  const made = await report(await scope, sections, minSeverity, { page });
  return presentReport(made, sections, { facts: alter(await page.facts(made.coverage, minSeverity)) });
}

export const contentIn = (html: string) =>
  JSON.parse(gunzipSync(Buffer.from(/id="content">([^<]*)</.exec(html)[1], 'base64')).toString());

/** What a page shows at each address. */
export function reader(html: string) {
  const model = modelOf(contentIn(html));
  return (hash = '') => {
    const answer = model.answer(parseAddress(hash));
    const tab = (title: string) => answer.tabs.find((each) => each.title === title);
    return {
      ...answer,
      tab,
      figure: (label: string) => answer.figures.find((each) => each.label === label).value,
      /** Each row's cells by their columns' titles, as a CSV file has them. */
      rows(title: string) {
        const table = tab(title)?.table();
        return table ? cellsOf(table) : [];
      },
    };
  };
}

export const cellsOf = (table) =>
  table.rows.map((row) =>
    Object.fromEntries(columnsFor(table, 'csv').map(({ title, value }) => [title, value(row) ?? undefined])),
  );

const inOrder = (rows: object[]) => rows.map((row) => JSON.stringify(row)).sort();
const except = (rows: object[], ...titles: string[]) =>
  rows.map((row) => Object.fromEntries(Object.entries(row).filter(([title]) => !titles.includes(title))));

/** What `find` found, and what the page shows for the same search, in one form. */
export function searchedBoth(found, shown) {
  const place = ({ cluster, namespace, kind, workload, container }) => ({
    cluster,
    namespace,
    kind,
    workload,
    container,
  });
  const uses = inOrder((shown.tab('Images')?.table().rows ?? []).flatMap((image) => image.uses.map(place)));
  const wanted = [...new Set(inOrder([...found.matches, ...found.images].map(place)))];
  const heading = { title: '', description: '' };
  return [
    {
      matches: inOrder(except(shown.rows('Matches'), 'First seen')),
      checks: inOrder(except(shown.rows('Failing objects'), 'Remedy')),
      uses,
    },
    {
      matches: inOrder(except(cellsOf(matchTable(byFile(found.matches))), 'First seen')),
      checks: inOrder(cellsOf(checkMatchTable(found.checks, heading))),
      uses: wanted,
    },
  ];
}

/** The same for a report with flags, and the page with those filters. */
export function filteredBoth(data, shown) {
  const counted = (rows) => rows.map(({ Check, Severity, Objects, Clusters }) => [Check, Severity, Objects, Clusters]);
  const values = (figures) =>
    figures
      .filter(({ label }) => label.startsWith('Fixable') || label.startsWith('Known'))
      .map(({ label, value }) => [label, value || 0]);
  const view = presentReport(data, SECTIONS);
  return [
    {
      images: shown.rows('Images'),
      checks: counted(shown.rows('Checks')),
      figures: values(shown.figures),
      advice: shown.summary[0],
      gaps: shown.rows('Not covered'),
    },
    {
      images: cellsOf(view.tables[0].table),
      checks: counted(cellsOf(view.tables[1].table)),
      figures: values(view.figures),
      advice: view.summary[0],
      gaps: cellsOf(gapTable(data.coverage)),
    },
  ];
}
