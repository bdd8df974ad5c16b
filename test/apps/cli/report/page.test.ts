// What the page shows, without a browser. page.check.ts drives it in one.
import * as fc from 'fast-check';
import { beforeAll, describe, expect, it } from 'vitest';
import { find } from '../../../../lib/apps/cli/report/find.ts';
import { FactCollector } from '../../../../lib/apps/cli/report/page/facts/collector.ts';
import { formatAddress, parseAddress, START } from '../../../../lib/apps/cli/report/page/model/address.ts';
import { asPage } from '../../../../lib/apps/cli/report/page/page.ts';
import { csvOf } from '../../../../lib/apps/cli/report/page/views/csv.ts';
import { presentFound } from '../../../../lib/apps/cli/report/present-found.ts';
import { parseQuery } from '../../../../lib/apps/cli/report/query.ts';
import { SECTIONS } from '../../../../lib/apps/cli/report/sections.ts';
import { advisoryId, inventedFleet, withHistory } from './invented-fleet.ts';
import { filteredBoth, reader, reportView, searchedBoth } from './pages.ts';
import { container, NOW, scopeOf } from './sample-fleet.ts';

let scope, at;
const pageOf = async (fleet, options?) => reader(await asPage(await reportView(fleet, options)));
beforeAll(async () => {
  scope = await inventedFleet(60);
  at = await pageOf(scope, { alter: withHistory });
});

describe('search', () => {
  const agrees = async (term: string) => {
    const found = await find(scope, parseQuery(term), 'UNKNOWN');
    const [shown, wanted] = searchedBoth(found, at(`#q=${encodeURIComponent(term)}`));
    expect(shown, term).toEqual(wanted);
    return wanted.matches.length + wanted.uses.length + wanted.checks.length;
  };

  it('finds each advisory wherever `find` does, fixable or not, waived or not', async () => {
    const counts = [];
    for (let number = 0; number < 900; number += 7) counts.push(await agrees(advisoryId(number)));
    expect(counts.filter(Boolean).length).toBeGreaterThan(60);
  });

  it.each([
    'LIBTIDE',
    'kelp_zip 1.0',
    'quiet-1',
    'quiet-1@2.1',
    '*-xml',
    'sample-2026-10*',
    'shop/api',
    'avd-ksv-0017',
    'KSV01*',
  ])('agrees with `find` on %s', async (term) => expect(await agrees(term)).toBeGreaterThan(0));

  it('takes a whole name as that name, and anything else as words', () => {
    const namespaces = (hash) =>
      [
        ...new Set(
          at(hash)
            .rows('Workloads')
            .map((row) => row.Namespace),
        ),
      ].sort();
    expect(namespaces('#q=shop&cluster=prod-eu')).toEqual(['shop']);
    expect(namespaces('#q=sho&cluster=prod-eu&owner=team-workshop')).toEqual(['workshop']);
    expect(namespaces('#q=BILLING++refused')).toEqual(['billing']);
    expect(
      at('#q=billing+libtid')
        .rows('Advisories')
        .map((row) => row.Packages),
    ).toEqual(expect.arrayContaining(['libtide']));
    expect(at('#q=Deployment/mailer-1').rows('Workloads')[0].Workload).toBe('Deployment/mailer-1');
  });

  it('says what a search that finds nothing may have missed, and what the severity hides', () => {
    const none = at('#q=CVE-2026-9999');
    expect(none.summary.join(' ')).toMatch(
      /Nothing that was read matches.*lab could not be read.*no current and complete scan/,
    );
    expect(none.tab('Matches')).toMatchObject({ count: 0, doubt: expect.any(String) });
    expect(at('#q=GHSA-2222-3333-4444').summary.join(' ')).toContain('proves nothing');
    const low = at('#q=libtide')
      .rows('Advisories')
      .find((row) => row.Severity === 'MEDIUM').Advisory;
    expect(at(`#q=${low}&severity=high`).summary.join(' ')).toMatch(
      /hidden, because the severity filter is high and above/,
    );
  });
});

describe('filters', () => {
  it.each([
    {},
    { cluster: 'edge' },
    { namespace: 'shop' },
    { owner: 'checkout' },
    { severity: 'critical' },
    { cluster: 'prod-us', namespace: 'shop', owner: 'team-shop', severity: 'high' },
  ])('give the numbers that the flags give, for %o', async (filters) => {
    const { cluster, namespace, owner, severity = 'unknown' } = filters;
    const narrowed = {
      ...{ ...scope, owners: owner && [owner], clusters: cluster ? [cluster] : scope.clusters },
      namespaces: { include: namespace ? [namespace] : [], exclude: [] },
    };
    const { data } = await reportView(narrowed, { minSeverity: severity.toUpperCase() });
    const [shown, wanted] = filteredBoth(data, at(`#${new URLSearchParams(filters)}`));
    expect(shown).toEqual(wanted);
    expect(wanted.images.length).toBeGreaterThan(0);
  });

  it('hold for one use of an image', () => {
    // Staging runs the images of shop, but in another namespace.
    expect(at('#cluster=staging&q=shop/*').rows('Images').length).toBeGreaterThan(0);
    expect(at('#cluster=staging&namespace=shop').rows('Images')).toEqual([]);
    expect(
      new Set(
        at('#owner=-')
          .rows('Workloads')
          .map((row) => row.Namespace),
      ),
    ).toEqual(new Set(['data']));
  });

  it('count each advisory, owner and control from the same rows', () => {
    const view = at('#cluster=prod-eu');
    const [first] = view.rows('Advisories');
    expect(first).toMatchObject({
      Exploited: 'yes',
      Clusters: 1,
      Workloads: at(`#cluster=prod-eu&q=${first.Advisory}`).rows('Workloads').length,
    });
    expect(view.rows('Exploited')).toHaveLength(view.figure('Known exploited'));
    const own = at('#cluster=prod-eu&owner=checkout');
    expect(view.rows('Owners').find((row) => row.Owner === 'checkout')).toMatchObject({
      'Fixable high': own.figure('Fixable high'),
      'Failed checks': own.figure('Failed checks'),
    });
    const privileged = (shown) => shown.rows('Compliance').find((row) => /privileged cont/i.test(row.Name));
    expect(privileged(view)).toMatchObject({
      State: 'failed',
      Failed: view.rows('Checks').find((row) => row.Check === 'KSV017').Objects,
    });
    expect(privileged(at('#cluster=prod-eu&namespace=billing')).State).toBe('passed');
    expect(privileged(at('#namespace=billing&cluster=lab')).State).toBe('not assessed');
  });

  it('apply to waivers, exceptions, changes and the chart', () => {
    const reasons = (hash) =>
      at(hash)
        .rows('Waivers')
        .map((row) => `${row.Reason} ${row.Expires.slice(0, 10)}`);
    expect(reasons('')).toEqual([
      'Until the new base image is out 2026-03-08',
      'The parser is never called 2026-04-11',
    ]);
    expect(reasons('#cluster=staging')).not.toContain(reasons('')[0]);
    expect(
      at()
        .rows('Exceptions')
        .map((row) => row.Cluster),
    ).toEqual(['prod-eu', 'staging', 'edge', 'prod-us']);
    expect(
      at('#owner=checkout')
        .rows('Exceptions')
        .map((row) => row.Exception),
    ).toEqual(['shop/needs-root']);
    expect(
      new Set(
        at('#namespace=billing')
          .rows('This week')
          .map((row) => row.Namespace),
      ),
    ).toEqual(new Set(['billing']));
    const shop = at('#namespace=shop&severity=critical');
    const open = shop.rows('Workloads').reduce((sum, row) => sum + (row.Critical ?? 0), 0);
    expect(shop.chart.points.at(-1)).toEqual({ time: NOW, critical: open, high: undefined });
  });
});

describe('unknown is never zero', () => {
  it.each(['#cluster=lab', '#cluster=nowhere'])('for %s', (hash) => {
    const view = at(hash);
    expect(view.figures.map(({ value }) => value)).toEqual(Array(6).fill(undefined));
    expect(view.tabs.filter(({ count, doubt }) => count === 0 && !doubt).map(({ title }) => title)).toEqual(
      hash.endsWith('lab') ? [] : ['Clusters'],
    );
    expect([view.isComplete, view.chart.points]).toEqual([false, []]);
  });

  it('for a list that was refused, and for a feed that is missing', async () => {
    const refused = new Error('403 forbidden');
    const east = { containers: [container('a', { findings: [] })], failures: refused, exceptions: refused };
    const view = (await pageOf(scopeOf({ east })))();
    expect(view.figures.map(({ label, value }) => [label, value])).toEqual([
      ['Fixable critical', 0],
      ['Fixable high', 0],
      ['Failed checks', undefined],
      ['Unexpired exceptions', undefined],
      ['Not covered', 0],
    ]);
    expect(['Advisories', 'Exploited', 'Checks', 'Exceptions'].map((title) => view.tab(title).doubt)).toEqual([
      undefined,
      'There is no KEV feed.',
      expect.stringContaining('The checks of east could not be read.'),
      'The exceptions of east could not be read.',
    ]);
  });

  it('in a CSV file, which has every row and says what it may lack', () => {
    const tab = at('#namespace=shop').tab('Advisories');
    const lines = csvOf(tab, tab.table(), tab.table().rows).trimEnd().split('\n');
    expect(lines).toHaveLength(tab.count + 2);
    expect(lines.at(-1)).toMatch(/^,+The containers of lab could not be read/);
  });
});

it("filters another command's rows, and says that their numbers stay", async () => {
  const found = await find(scope, parseQuery('libtide'), 'UNKNOWN');
  const shown = reader(await asPage(presentFound(found)));
  const wanted = found.matches.filter(({ cluster, namespace }) => cluster === 'edge' && namespace === 'shop');
  expect(shown().rows('Matches')).toHaveLength(found.matches.length);
  expect(shown('#cluster=edge&namespace=shop').figure('Matches')).toBe(wanted.length);
  expect(wanted.length).toBeGreaterThan(0);
  expect(shown('#cluster=lab').figure('Matches')).toBeUndefined();
});

it('refuses a page that cannot hold every row', async () => {
  const page = new FactCollector(scope, SECTIONS);
  expect(() => page.startImages({}, 150_001)).toThrow(
    /can hold 150,000 containers.*narrow it with --cluster, --namespace/,
  );
  const view = presentFound(await find(scope, parseQuery('libtide'), 'UNKNOWN'));
  const tables = [{ ...view.page.tables[0], rows: Array(500_001) }];
  await expect(asPage({ ...view, page: { tables } })).rejects.toThrow(/500,000 rows.*--cluster/);
});

it('keeps any state in its address, and reads one that was typed', () => {
  const text = fc.string({ unit: 'grapheme' });
  const address = fc.record({
    q: text,
    sort: fc.array(fc.record({ id: text, desc: fc.boolean() })),
    page: fc.integer({ min: 1 }),
  });
  fc.assert(
    fc.property(
      address,
      (own) => void expect(parseAddress(formatAddress({ ...START, ...own }))).toEqual({ ...START, ...own }),
    ),
    { seed: 19 },
  );
  expect(
    parseAddress('#Cluster=east&namespace=Shop+&owner=Checkout&severity=HIGH&q=CVE-2019-1551&page=-1&size=7'),
  ).toEqual({
    ...START,
    ...{ cluster: 'east', namespace: 'shop', owner: 'checkout', severity: 'high', q: 'CVE-2019-1551' },
  });
});
