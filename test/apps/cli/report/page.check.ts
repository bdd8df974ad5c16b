// SCREENSHOTS=DIR npm run checks -- test/apps/cli/report keeps pictures of the page. docs/images/fleet-view.png is its light.png.

import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { pathToFileURL } from 'node:url';
import axe from 'axe-core';
import { afterAll, afterEach, beforeAll, expect, it } from 'vitest';
import { find } from '../../../../lib/apps/cli/report/find.ts';
import { asPage } from '../../../../lib/apps/cli/report/page/page.ts';
import { presentFound } from '../../../../lib/apps/cli/report/present-found.ts';
import { parseQuery } from '../../../../lib/apps/cli/report/query.ts';
import { tempFile } from '../../../rig/ashore.ts';
import { startBrowser } from '../../../rig/browser.ts';
import { inventedFleet, withHistory } from './invented-fleet.ts';
import { reportView } from './pages.ts';
import { awkwardFleet } from './sample-fleet.ts';

let browser, fleet, sample;
beforeAll(async () => {
  [browser, fleet] = await Promise.all([startBrowser(), inventedFleet(60)]);
  sample = await reportView(fleet, { alter: withHistory });
});
afterAll(() => browser?.close());

/** Errors, refusals by the page's policy, and requests for anything but the page. */
const surprises: string[] = [];
afterEach(() => expect(surprises.splice(0)).toEqual([]));

async function open(view, hash = '') {
  const url = pathToFileURL(tempFile('fleet.html', await asPage(view))).href;
  const page = await browser.newPage({ viewport: { width: 1360, height: 1000 }, offline: true });
  page.setDefaultTimeout(20_000);
  page.on('request', (request) => request.url().startsWith(url) || surprises.push(request.url()));
  page.on('pageerror', (error) => surprises.push(error.message));
  page.on('console', (message) => surprises.push(message.text()));
  await page.goto(url + hash);
  await page.locator('#view').waitFor();
  return page;
}

const foundOf = async (scope, term) => presentFound(await find(await scope, parseQuery(term), 'UNKNOWN'));
const column = (page, title) =>
  page.locator(`.scroller > table > tbody > tr > td[data-title="${title}"]`).allTextContents();
const button = (page, name) => page.getByRole('button', { name, exact: typeof name === 'string' });
const menu = (page, name) => page.getByRole('combobox', { name, exact: true });
const status = (page) => page.locator('#view [role=status]').textContent();
const figures = (page) => page.locator('dt + dd').allTextContents();
const hashOf = (page) => new URL(page.url()).hash;
const picture = (page, name, options = {}) =>
  process.env.SCREENSHOTS && page.screenshot({ path: join(process.env.SCREENSHOTS, `${name}.png`), ...options });

async function show(page, title: string) {
  await page
    .locator('nav a')
    .filter({ hasText: new RegExp(`^${title} `) })
    .click();
  await page.getByRole('heading', { name: title, level: 2, exact: true }).waitFor();
}
const titlesOf = async (page) =>
  (await page.locator('nav a').allTextContents()).map((text) => text.replace(/ \S+$/, ''));

it('keeps its state in the address, through a reload and Back', async () => {
  const page = await open(sample);
  const state = async () => [
    await menu(page, 'Cluster').inputValue(),
    await page.getByRole('searchbox').inputValue(),
    await figures(page),
    await status(page),
  ];
  const whole = await state();
  await menu(page, 'Cluster').selectOption('prod-eu');
  await menu(page, 'Namespace').selectOption('shop');
  await menu(page, 'Owner').selectOption('checkout');
  await menu(page, 'Severity').selectOption('high');
  const team = await state();
  expect(team[2]).not.toEqual(whole[2]);
  await picture(page, 'team');
  await page.getByRole('searchbox').pressSequentially('libtide');
  expect(hashOf(page)).toBe('#cluster=prod-eu&namespace=shop&owner=checkout&severity=high&q=libtide');
  expect(new Set(await column(page, 'Package'))).toEqual(new Set(['libtide']));
  await picture(page, 'search');
  const searched = await state();

  await page.reload();
  expect(await state()).toEqual(searched);
  await page.goBack();
  await expect.poll(state).toEqual(team);
  await button(page, 'Clear filters').click();
  expect(await state()).toEqual(whole);
});

it('sorts by several keys, and pages from the top without losing the focus', async () => {
  const page = await open(sample);
  const { images } = sample.data;
  expect(await column(page, 'Image')).toEqual(images.slice(0, 25).map(({ image }) => image));
  await button(page, 'High').click();
  await button(page, 'Clusters').click();
  await menu(page, 'Rows on a page').selectOption('100');
  const wanted = images.toSorted(
    (a, b) => b.clusters - a.clusters || (b.findings?.HIGH ?? -1) - (a.findings?.HIGH ?? -1),
  );
  expect(await column(page, 'Image')).toEqual(wanted.map(({ image }) => image));
  expect(hashOf(page)).toBe('#view=images&sort=Clusters.desc&sort=High.desc&size=100');

  await menu(page, 'Rows on a page').selectOption('25');
  const focused = () => page.evaluate(() => document.activeElement.textContent);
  await button(page, 'Next').last().click();
  const [bar, heading] = [await page.locator('search').boundingBox(), await page.locator('h2').boundingBox()];
  expect([await status(page), await focused(), heading.y > bar.y + bar.height, heading.y < 200]).toEqual([
    '26–50 of 60',
    'Images',
    true,
    true,
  ]);
  for (const _ of [1, 2]) await button(page, 'Next').first().press('Enter');
  expect([await status(page), await focused()]).toEqual(['51–60 of 60', 'Next']);
});

it('never leaves the focus under the bar', async () => {
  const page = await open(sample, '#size=100');
  await button(page, /^Details of/)
    .last()
    .focus();
  for (let step = 0; step < 40; step++) {
    await page.keyboard.press('Shift+Tab');
    expect(
      await page.evaluate(
        () =>
          document.activeElement.getBoundingClientRect().top -
          document.querySelector('search').getBoundingClientRect().bottom,
      ),
    ).toBeGreaterThan(0);
  }
});

it('names each row, keeps it open under a filter, and says what to do', async () => {
  const page = await open(sample);
  const names = await button(page, /^Details of/).evaluateAll((nodes) => nodes.map((node) => node.ariaLabel));
  expect(new Set(names).size).toBe(25);
  const [{ image, fixFirst }] = sample.data.images;
  await button(page, `Details of ${image}`).press('Enter');
  await menu(page, 'Cluster').selectOption('prod-eu');
  expect(await page.locator('.details').innerText()).toMatch(
    new RegExp(`${fixFirst[0].package}\\s+1.0.0-r0\\s+${fixFirst[0].fixedVersion}`),
  );
  expect(await page.locator('.details a').first().getAttribute('href')).toBe(
    `https://advisories.example/${fixFirst[0].id}`,
  );
  await picture(page, 'open', { fullPage: true });

  await show(page, 'Checks');
  await button(page, 'Details of KSV017').click();
  expect(await page.locator('#view').innerText()).toMatch(
    /Set privileged to false.*Container app of api: it is privileged/s,
  );
  await show(page, 'Owners');
  await page.getByRole('link', { name: 'checkout' }).click();
  await expect.poll(() => menu(page, 'Owner').inputValue()).toBe('checkout');
});

it('shows a cluster that is down as unknown, with no bar and no zero', async () => {
  const page = await open(sample, '#view=clusters');
  expect(await column(page, 'State')).toEqual(['✕ unreachable', ...Array(4).fill('✓ read')]);
  expect((await column(page, 'Critical'))[0]).toBe('–');
  const { findings } = sample.data.clusters[0];
  const bars = page.locator('#view [role=img]');
  expect(await bars.count()).toBe(4);
  expect(await bars.first().getAttribute('aria-label')).toMatch(`${findings.CRITICAL} critical, ${findings.HIGH} high`);
  const width = async (level) => (await bars.first().locator(`.${level}`).boundingBox()).width;
  expect((await width('MEDIUM')) / (await width('HIGH'))).toBeCloseTo(findings.MEDIUM / findings.HIGH, 0);
  const textures = await page
    .locator('.legend .swatch')
    .evaluateAll((nodes) =>
      nodes
        .map(getComputedStyle)
        .map((style) =>
          [style.backgroundImage.split('(')[0], style.backgroundColor.startsWith('rgba'), style.borderStyle].join(),
        ),
    );
  expect(new Set(textures).size).toBe(5);

  await menu(page, 'Cluster').selectOption('lab');
  await show(page, 'Images');
  expect(new Set(await figures(page))).toEqual(new Set(['Unknown']));
  expect(await page.locator('#view').innerText()).toContain('Unknown. The containers of lab could not be read.');
  await picture(page, 'down');
});

it('saves every row of the view as CSV, in its order', async () => {
  const page = await open(sample, '#cluster=prod-eu&view=workloads&sort=High.desc');
  const [download] = await Promise.all([page.waitForEvent('download'), button(page, 'Save as CSV').click()]);
  const [head, ...rows] = readFileSync(await download.path(), 'utf8')
    .trimEnd()
    .split('\n');
  expect([download.suggestedFilename(), head.split(',')[0], rows.length]).toEqual(['workloads.csv', 'workload', 61]);
  expect(rows.slice(0, 25).map((row) => row.split(',')[0])).toEqual(await column(page, 'Workload'));
});

it('shows awkward text as it is', async () => {
  for (const view of [await reportView(awkwardFleet()), await foundOf(awkwardFleet(), 'CVE-2026-0001')]) {
    const page = await open(view);
    let text = '';
    for (const title of await titlesOf(page)) {
      await show(page, title);
      for (const each of (await button(page, /^Details of/).all()).slice(0, 2)) await each.click();
      text += await page.locator('#view').innerText();
      expect(await page.locator('#injected, a:not([href^="#"], [href^="https://"])').count()).toBe(0);
    }
    expect(text).toContain('</script><img src="x" id="injected"><!--');
    expect(text).not.toMatch(/\p{Bidi_Control}/u);
  }
});

it.each([
  ['light', 'light', 1360],
  ['dark', 'dark', 1360],
  ['phone', 'light', 390],
])('has no serious fault of access, and nothing off the screen: %s', async (name, colorScheme, width) => {
  const page = await open(sample);
  await page.emulateMedia({ colorScheme });
  await page.setViewportSize({ width, height: 1000 });
  await picture(page, name, {
    fullPage: name === 'phone',
    clip: { x: 0, y: 0, width, height: name === 'phone' ? 1900 : 1000 },
  });
  await page.evaluate(axe.source);
  for (const title of name === 'dark' ? ['Images', 'Clusters'] : await titlesOf(page)) {
    await show(page, title);
    if (await button(page, /^Details of/).count())
      await button(page, /^Details of/)
        .first()
        .click();
    await picture(page, `${name}-${title}`, { fullPage: true });
    const { violations } = await page.evaluate(() => window.axe.run({ resultTypes: ['violations'] }));
    const serious = violations.filter(({ impact }) => impact === 'serious' || impact === 'critical');
    expect(serious.map(({ id, nodes }) => `${title}: ${id}: ${nodes[0].html} ${nodes[0].failureSummary}`)).toEqual([]);
    const edges = await page
      .locator('td, dd, select')
      .evaluateAll((nodes) => nodes.map((node) => node.getBoundingClientRect().right));
    expect(Math.max(...edges), title).toBeLessThanOrEqual(width);
  }
});

it('shows what was found', async () => {
  const view = await foundOf(fleet, 'libtide');
  const page = await open(view);
  expect(await page.locator('h1').textContent()).toBe('Where is libtide?');
  expect(await column(page, 'Cluster')).toEqual(view.data.matches.slice(0, 25).map((match) => match.cluster));
  await picture(page, 'find');
});
