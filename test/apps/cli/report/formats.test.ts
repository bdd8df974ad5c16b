import { expect, it } from 'vitest';
import { exitStatusOf } from '../../../../lib/apps/cli/report/exit-status.ts';
import { find } from '../../../../lib/apps/cli/report/find.ts';
import { asPage } from '../../../../lib/apps/cli/report/page/page.ts';
import { presentFound } from '../../../../lib/apps/cli/report/present-found.ts';
import { presentReport } from '../../../../lib/apps/cli/report/present-report.ts';
import { parseQuery } from '../../../../lib/apps/cli/report/query.ts';
import { report } from '../../../../lib/apps/cli/report/report.ts';
import { SECTIONS } from '../../../../lib/apps/cli/report/sections.ts';
import { asCsv, asJson, asTables } from '../../../../lib/apps/cli/report/text.ts';
import { inventedFleet } from './invented-fleet.ts';
import { contentIn, reportView } from './pages.ts';
import { AWKWARD, awkwardFleet, container, finding, scopeOf } from './sample-fleet.ts';

const reportOf = async (scope, sections = SECTIONS) =>
  presentReport(await report(await scope, sections, 'UNKNOWN'), sections);

it('keeps text from clusters and advisories as text in every format', async () => {
  const found = presentFound(await find(await awkwardFleet(), parseQuery('CVE-2026-0001'), 'UNKNOWN'));
  const reports = await Promise.all(SECTIONS.map((section) => reportView(awkwardFleet(), { sections: [section] })));
  for (const view of [found, ...reports]) {
    const [table, csv, json, page] = [asTables(view, 20), asCsv(view), asJson(view.data), await asPage(view)];
    for (const text of [table, csv, json, page.split('<script')[0]]) {
      expect(text).toContain('injected');
      expect(text.replaceAll('\n', '')).not.toMatch(/[\p{Cc}\p{Bidi_Control}]/u);
    }
    expect(csv).toContain(`"'=1+1;`);
    expect(csv).not.toMatch(/(^|,)"?=/m);
    expect(JSON.parse(json).coverage.clusters[0].name).toBe(AWKWARD);
    expect(page.split('<script type="module">')[0]).not.toMatch(/<img|<!--|javascript:/);
    expect(JSON.stringify(contentIn(page))).toContain('injected');
  }
});

it('ranks by what can be fixed and how many workloads run it, however many pods they have', async () => {
  const high = [finding('A-1', 'HIGH')];
  const containers = [
    container('unfixable', { findings: [finding('A-2', 'CRITICAL', { fixedVersion: undefined })] }),
    container('many-pods', { findings: high, pods: 500 }),
    ...['a', 'b'].map((workload) => container('many-workloads', { findings: high, workload })),
    container('critical', { findings: [finding('A-3', 'CRITICAL')] }),
  ];
  const { data } = await reportOf(scopeOf({ east: { containers } }));
  expect(data.images.map(({ image, priority }) => `${image.slice(17, -4)} ${priority}`)).toEqual([
    'critical 10',
    'many-workloads 2',
    'many-pods 1',
    'unfixable 0',
  ]);
});

it('keeps what it read of a cluster that then refuses a list, and does not pass it', async () => {
  const east = { containers: [container('a', { findings: [] })], checks: new Error('403 forbidden') };
  const view = await reportOf(scopeOf({ east }));
  expect(asTables(view, 20)).toMatch(/1 of 1 image scanned.*east is partly read: cannot read its checks: 403/s);
  expect([exitStatusOf(view.data, undefined), exitStatusOf(view.data, { severity: 'LOW' })?.exitCode]).toEqual([
    undefined,
    3,
  ]);
});

it('says how many rows a terminal table leaves out, and never cuts the matches', async () => {
  const scope = await inventedFleet(30, ['east']);
  expect(asTables(await reportOf(scope), 5)).toContain('and 25 more');
  const found = await find(scope, parseQuery('libtide'), 'UNKNOWN');
  expect(found.matches.length).toBeGreaterThan(5);
  expect(asTables(presentFound(found), 5).match(/ libtide +1\.0/g)).toHaveLength(found.matches.length);
});

it('never cuts a severe check for a frequent one', async () => {
  const check = (id, severity, objects) => ({ id, title: '', severity, objects, examples: [] });
  const checks = [
    ...Array.from({ length: 10 }, (_, at) => check(`low-${at}`, 'LOW', 99)),
    check('rare', 'CRITICAL', 1),
  ];
  expect(asTables(await reportOf(scopeOf({ east: { containers: [], checks } }), ['checks']), 1)).toMatch(
    /rare +CRITICAL.*and 10 more/s,
  );
});

it('says in every format that a result of the first release may be incomplete', async () => {
  const containers = [container('old', { findings: [], result: { basis: undefined } })];
  const scope = await scopeOf({ east: { containers } });
  const found = presentFound(await find(scope, parseQuery('CVE-2026-0001'), 'UNKNOWN'));
  const view = await reportOf(scope);
  for (const text of [asTables(view, 20), asCsv(view), asJson(view.data), await asPage(view), asTables(found, 20)])
    expect(text).toContain('may be incomplete');
  expect([view, found].map(({ data }) => exitStatusOf(data, { severity: 'CRITICAL' })?.exitCode)).toEqual([3, 3]);
});

it('trusts the absence of an id only if Trivy is known to file an advisory under it', async () => {
  const findings = [finding('GO-2026-0001', 'HIGH', { otherIDs: ['GHSA-2222-3333-4444'] })];
  const clusters = {
    east: { containers: [container('a', { findings: [] })] },
    west: { containers: [container('b', { findings })] },
  };
  const scope = { ...(await scopeOf(clusters)), clusters: ['east'] };
  const ids = ['CVE-2026-0001', 'GO-2026-0001', 'GO-2026-0002', 'GHSA-2222-3333-4444'];
  const found = await Promise.all(ids.map((id) => find(scope, parseQuery(id), 'UNKNOWN')));
  expect(found.map(({ inconclusive }) => inconclusive !== undefined)).toEqual([false, false, true, true]);
});

it('lists only the latest ReplicaSet of a controller that it cannot read, and none while one has pods', async () => {
  const replicaSet = (uid, controller, revision) => ({
    uid,
    controller,
    revision,
    replacesPods: true,
    containers: [container(uid, { kind: 'ReplicaSet', digest: '', pods: 0, unscannable: 'No pod.' })],
  });
  const workloads = [
    ...[replicaSet('idle-2', 'idle', 2), replicaSet('idle-1', 'idle', 1)],
    ...[replicaSet('busy-2', 'busy', 2), replicaSet('busy-1', 'busy', 1)],
  ];
  const containers = [container('busy-1', { findings: [], controllers: ['busy-1'] })];
  const { data } = await reportOf(scopeOf({ east: { containers, workloads } }));
  expect(data.coverage.gaps.map(({ workload }) => workload)).toEqual(['idle-2']);
});
