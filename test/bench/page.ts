// The fleet's page in Chromium, with 5,000 images of 200 findings each.

import { pathToFileURL } from 'node:url';
import { asPage } from '../../lib/apps/cli/report/page/page.ts';
import { advisoryId, inventedFleet, withHistory } from '../apps/cli/report/invented-fleet.ts';
import { reportView } from '../apps/cli/report/pages.ts';
import { tempFile } from '../rig/ashore.ts';
import { startBrowser } from '../rig/browser.ts';
import { median, secondsFor } from './measure.ts';
import { range } from './population.ts';

/** Each image draws its findings by chance, so images share less than real ones do. */
const SIZE = { findings: 200, advisories: 20_000, packages: 700, quiet: 100 };
const FILTERS = [
  ['Cluster', 'prod-us'],
  ['Namespace', 'shop'],
  ['Owner', 'checkout'],
  ['Severity', 'high'],
  ['Search', advisoryId(4242)],
  ['Search', 'libtide-7'],
  ['Search', 'quiet-3 2.1'],
  ['Search', 'shop/api-9'],
  ['Search', 'KSV017'],
  ['Search', 'harb'],
];

/** From the control's event until the next frame has been drawn. */
const msToSet = (page, label: string, value: string) =>
  page.evaluate(
    async ([label, value]) => {
      const [control, before] = [
        document.querySelector(`search [aria-label=${label}]`),
        document.querySelector('main').textContent,
      ];
      const start = performance.now();
      control.value = value;
      control.dispatchEvent(new Event(label === 'Search' ? 'input' : 'change', { bubbles: true }));
      await new Promise((drawn) => requestAnimationFrame(() => setTimeout(drawn)));
      const ms = performance.now() - start;
      if (document.querySelector('main').textContent === before) throw new Error(`${label} ${value} changed nothing`);
      return ms;
    },
    [label, value],
  );

export async function pageCosts() {
  const html = await asPage(await reportView(inventedFleet(5000, undefined, SIZE), { alter: withHistory }));
  const url = pathToFileURL(tempFile('fleet.html', html)).href;
  const browser = await startBrowser();
  const [opening, times] = [[], {}];
  try {
    for (const _ of range(0, 5)) {
      const page = await browser.newPage({ offline: true });
      opening.push(
        await secondsFor(async () => {
          await page.goto(url);
          await page.getByText('1–25 of 5,000').first().waitFor();
        }),
      );
      for (const [label, value] of FILTERS) {
        for (const [name, to] of [
          [`${label} ${value}`, value],
          [`${label} ${value}, cleared`, ''],
        ]) {
          times[name] ??= [];
          times[name].push(await msToSet(page, label, to));
        }
      }
      await page.close();
    }
  } finally {
    await browser.close();
  }
  const filterMs = Object.fromEntries(Object.entries(times).map(([name, some]) => [name, median(some)]));
  return {
    pageMB: Buffer.byteLength(html) / 1e6,
    pageOpenSeconds: median(opening),
    pageFilterMs: Math.max(...Object.values(filterMs)),
    page: filterMs,
  };
}
