// The command line and `ashore run`, over two real clusters that have an index.

import { chmodSync, readdirSync, readFileSync, rmSync, statSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { beforeAll, describe, expect, it, onTestFinished } from 'vitest';
import { describeAudits } from '../../../../lib/apps/cli/report/audit-coverage.ts';
import { folderBucket } from '../../../../lib/clients/store/folder.ts';
import { Store } from '../../../../lib/clients/store/store.ts';
import { putManifest, readManifest } from '../../../../lib/core/history/manifest.ts';
import { epssOf, kevOf } from '../../../core/feeds/fixtures.ts';
import { clusterPolicy, HOME, KYVERNO_CRDS, source, target } from '../../../features/exceptions/fixtures.ts';
import { SECRET, startReceiver } from '../../../features/notifications/fixtures.ts';
import { waiver } from '../../../features/waivers/fixtures.ts';
import { writeAdvisoryDatabase } from '../../../rig/advisories.ts';
import { ashore, fleetFlags, only, spawnAshore, tempFile } from '../../../rig/ashore.ts';
import { ourCrds, startCluster } from '../../../rig/cluster.ts';
import { rollOut, runningPod, workload } from '../../../rig/objects.ts';
import { tempDir } from '../../../rig/processes.ts';
import { startRegistry } from '../../../rig/registry.ts';
import { filteredBoth, reader, searchedBoth } from '../report/pages.ts';

const [FIXED, UNFIXED, EXPLOITED, LATER] = [1, 2, 3, 4].map((at) => `CVE-2026-000${at}`);
const ADVISORIES = [
  { id: FIXED, package: 'libtide', fixed: '1.1.0-r0', severity: 'HIGH', title: 'A tide is too high' },
  { id: UNFIXED, package: 'libtide', severity: 'CRITICAL', details: { CVSS: { nvd: { V3Score: 9.8 } } } },
  { id: EXPLOITED, package: 'kelp-zip', fixed: '1.1.0-r0', severity: 'LOW' },
];
// Neither SQL nor a glob may take these for syntax.
const stateDir = join(tempDir(), "it's [a] state=*");
const store = new Store(folderBucket(stateDir));
const SETTINGS = only({ scans: {}, audits: { kinds: ['Pod', 'ReplicaSet'] }, waivers: {}, exceptions: {}, index: {} });
const NO_INDEX_WRITES = `const fs = require('node:fs/promises');
const { rename } = fs;
fs.rename = (from, to) => (to.includes('/history/') ? process.exit(9) : rename(from, to));
require('node:module').syncBuiltinESMExports();`;
const soon = new Date(Date.now() + 3 * 86_400_000).toISOString().replace(/\.\d+Z/, 'Z');

let east, west, registry, receiver, flags, env, images, deployment;
const command = (...args) => ashore([...args, ...flags], env);
async function json(...args) {
  const { code, stdout, stderr } = await command(
    ...args,
    ...(args.some((arg) => /^--(format|json)/.test(arg)) ? [] : ['--format=json']),
  );
  if (!stdout) throw new Error(stderr);
  return { code, ...JSON.parse(stdout) };
}
const sql = async (query, ...args) => (await json('sql', query, ...args)).rows;
const runOnce = async () => expect(await command('run', '--once')).toMatchObject({ code: 0 });
const changesSince = async (since, ...args) =>
  (await json('changes', `--since=${since}`, ...args)).changes
    .map(({ change, advisory, cluster, workload, cause }) => `${change} ${advisory} ${cluster}/${workload}: ${cause}`)
    .sort();
const now = () => new Date().toISOString();

beforeAll(async () => {
  [registry, receiver] = await Promise.all([startRegistry(), startReceiver()]);
  const crds = [...(await ourCrds()), ...KYVERNO_CRDS];
  [east, west] = await Promise.all([startCluster({ name: 'east', crds }), startCluster({ name: 'west' })]);
  const push = (name, packages) => registry.push(`shop/${name}`, { packages });
  images = {
    api: await push('api', { libtide: '1.0.0-r0', 'sea_salt.core': '2.14.1-r0' }),
    zip: await push('zip', { 'kelp-zip': '1.0.0-r0' }),
    clean: await push('clean', { libtide: '1.2.0-r0', driftwood: '1.0.0-r0' }),
    plain: await push('plain', { driftwood: '1.0.0-r0' }),
  };
  await east.apply({ apiVersion: 'v1', kind: 'Namespace', metadata: { name: 'shop', labels: { team: 'retail' } } });
  deployment = await east.apply(workload('Deployment', 'shop', 'api', { metadata: { labels: { team: 'checkout' } } }));
  await rollOut(east, deployment, '1', images.api);
  await east.apply(runningPod('shop', 'zip', { app: images.zip, side: images.plain }));
  await east.apply(workload('StatefulSet', 'workshop', 'idle'));
  await east.apply(clusterPolicy('old-style'));
  await east.apply(
    source('brief', ['old-style'], [target('Deployment', ['shop'])], {
      annotations: { 'ashore.dev/expires-at': soon },
    }),
  );
  for (const name of ['a', 'b']) await west.apply(runningPod('lab', name, { app: images.api }));
  await west.apply(runningPod('lab', 'plain', { app: images.plain }));
  await west.apply(runningPod('kube-public', 'left-out', { app: images.zip }));
  await west.apply(waiver('ashore-system', 'lab', [UNFIXED, 'KSV014'], { workloads: ['a'], expiresAt: soon }));
  for (const cluster of [east, west]) await cluster.configure(SETTINGS);

  env = { TRIVY_CACHE_DIR: writeAdvisoryDatabase(ADVISORIES) };
  const webhook = { url: receiver.url, secret: SECRET };
  flags = fleetFlags([east, west], {
    stateDir,
    fleetSettings: {
      ownerLabels: ['team'],
      feeds: { kev: tempFile('kev.json', kevOf(EXPLOITED)), epss: tempFile('epss.csv', epssOf({ [FIXED]: 0.25 })) },
      notifications: [
        { name: 'checkout', when: { severity: 'critical', owners: ['checkout'] }, webhook },
        { name: 'dates', when: { changes: ['expiring'] }, webhook },
      ],
    },
  });
  expect((await json('find', FIXED)).coverage.clusters.map((cluster) => cluster.source)).toEqual(['live', 'live']);
  expect(await command('changes')).toMatchObject({
    code: 1,
    stderr: expect.stringContaining('no cluster has an index yet'),
  });
  await runOnce();
  // The index has not heard of these, and must apply them all the same.
  await command(
    'waivers',
    'apply',
    tempFile('w.json', JSON.stringify(waiver(undefined, 'api', [FIXED, 'KSV001'], { workloads: ['api'] }))),
  );
});

describe('the index and the clusters agree', () => {
  const DIFFERING =
    /^(generatedAt|source|asOf|firstSeen|toolExecutionNotifications|CreatedAt|UpdatedAt|(start|end)TimeUtc)$/;
  const comparable = (answer) =>
    JSON.parse(
      JSON.stringify(answer, (key, value) => (DIFFERING.test(key) && !/:\d+$|^Waiver/.test(value) ? undefined : value)),
    );

  it.concurrent.each([
    `find ${UNFIXED}`,
    `find ${FIXED.toLowerCase()} --owner CHECKOUT`,
    'find CVE-2026-9999 -n shop,lab',
    'find CVE-2026-* --fixable --exclude-namespace kube-* --format=sarif',
    'find Sea-Salt_core 2.14',
    'find driftwood --cluster west',
    'find drift',
    "find 100%_'\\",
    'find shop/zip --max-database-age 1ms',
    'find DIGEST',
    'find KSV014 --severity high',
    'find * --secrets',
    'report --all-objects',
    'report --owner retail,checkout --severity high --fixable',
    'report -n *shop',
    'report --format=asff --aws-account=111122223333',
    'compliance restricted',
    'compliance baseline -n lab',
  ])('on %s', async (line) => {
    const args = line.replace('DIGEST', images.api.digest.slice(0, 19)).split(' ');
    const [indexed, live] = [await json(...args), await json(...args, '--live')];
    expect(comparable(indexed)).toEqual(comparable(live));
    for (const [answer, wanted] of [
      [indexed, 'index'],
      [live, 'live'],
    ])
      for (const cluster of answer.coverage?.clusters ?? []) expect(cluster.source).toBe(wanted);
  });
});

const page = async (...args) => reader((await command('report', '--format=html', ...args)).stdout);

describe('the page and the commands agree', () => {
  let indexed, live;
  beforeAll(async () => {
    [indexed, live] = await Promise.all([page(), page('--live')]);
  });

  it.concurrent.each([UNFIXED, FIXED, 'libtide', 'Sea-Salt_core 2.14', 'shop/zip', 'KSV014'])(
    'on a search for %s',
    async (term) => {
      const found = await json('find', term);
      for (const at of [indexed, live]) {
        const [shown, wanted] = searchedBoth(found, at(`#q=${term}`));
        expect(shown).toEqual(wanted);
        expect(Object.values(wanted).flat()).not.toEqual([]);
      }
    },
  );

  it.concurrent.each(['', 'cluster=west&namespace=lab', 'owner=checkout&severity=high'])(
    'on the filters "%s"',
    async (hash) => {
      const data = await json('report', ...hash.split('&').flatMap((pair) => (pair ? `--${pair}` : [])));
      for (const at of [indexed, live]) {
        const [shown, wanted] = filteredBoth(data, at(hash));
        expect(shown).toEqual(wanted);
        expect(at(hash).coverage.filter((line) => line.startsWith('Audits'))).toEqual(
          describeAudits(data.coverage.audits),
        );
      }
    },
  );

  it('on compliance, remedies and waivers', async () => {
    const { controls, spec } = await json('compliance', 'baseline', '-n', 'lab');
    const rows = indexed('namespace=lab')
      .rows('Compliance')
      .filter((row) => row.Spec === spec.title);
    expect(Object.fromEntries(rows.map((row) => [row.Control, [row.Passed ?? 0, row.Failed ?? 0]]))).toEqual(
      Object.fromEntries(controls.map(({ id, objects }) => [id, [objects.passed, objects.failed]])),
    );
    expect(
      indexed()
        .rows('Checks')
        .filter((row) => !row.Remedy),
    ).toEqual([]);
    expect(
      indexed()
        .rows('Waivers')
        .map((row) => row.Reason),
    ).toEqual(['because of lab', 'because of api']);
  });
});

it('opens the page in the browser', async () => {
  const note = join(tempDir(), 'opened');
  const browser = tempFile('browser', `#!/bin/sh\necho "$1" > '${note}'\n`);
  chmodSync(browser, 0o755);
  const { code, stderr } = await ashore(['report', '--open', ...flags], {
    ...env,
    BROWSER: browser,
    DISPLAY: '',
    XDG_CURRENT_DESKTOP: 'X-Generic',
  });
  const file = /Wrote (.*)/.exec(stderr)[1];
  onTestFinished(() => rmSync(dirname(file), { recursive: true }));
  await expect.poll(() => readFileSync(note, 'utf8'), { timeout: 20_000 }).toBe(`${pathToFileURL(file)}\n`);
  expect([code, reader(readFileSync(file, 'utf8'))().rows('Images').length]).toEqual([0, 4]);
});

it('answers without a request to any cluster, says how old each answer is, and loads DuckDB only for that', async () => {
  const requests = () => east.auditLog().length + west.auditLog().length;
  const before = requests();
  const { stdout } = await command('find', 'libtide');
  expect([stdout, requests()]).toEqual([
    expect.stringMatching(/FIRST SEEN.*From the index, as of: \w+ \d+[sm] ago, \w+ \d+[sm] ago\./s),
    before,
  ]);

  const refuse = tempFile('no-addons.cjs', 'process.dlopen = (_, file) => { throw new Error("loaded " + file); };');
  const without = (...args) => ashore([...args, ...flags], { ...env, NODE_OPTIONS: `--require ${refuse}` });
  const answers = await Promise.all([
    without('find', FIXED),
    without('find', FIXED, '--live'),
    without('compliance', 'baseline'),
    without('status'),
  ]);
  expect(answers.map(({ stderr }) => /loaded .*duckdb/.test(stderr))).toEqual([true, false, false, false]);
});

it('lets no gate pass on an index that no process is keeping', async () => {
  const args = ['find', 'kelp-zip', '--cluster=west', '-n', 'lab'];
  const late = await west.apply(runningPod('lab', 'late', { app: images.zip }));
  expect([await json(...args), await json(...args, '--fail-on=low')]).toMatchObject([
    { code: 0, matches: [], coverage: { clusters: [{ source: 'index' }] } },
    { code: 2, matches: [{ workload: 'late' }], coverage: { clusters: [{ source: 'live' }] } },
  ]);
  await west.delete(late);
});

describe('ashore sql', () => {
  it('has the documented views, with the same findings as `find`', async () => {
    const page = readFileSync(join(import.meta.dirname, '../../../../docs/index.md'), 'utf8');
    const columns = await sql(
      "SELECT table_name, list(column_name ORDER BY ordinal_position) AS names FROM information_schema.columns WHERE table_name IN ('findings', 'packages', 'containers', 'checks', 'changes', 'clusters') GROUP BY ALL",
    );
    expect(columns).toHaveLength(6);
    for (const { table_name, names } of columns)
      expect(page).toMatch(new RegExp(`\\| \`${table_name}\` \\|.*\\| ${names.join(', ')} \\|`));

    const [rows, { matches }] = await Promise.all([
      sql(
        `SELECT cluster, workload, owner, version, first_seen, waiver FROM findings WHERE advisory = '${UNFIXED}' ORDER BY ALL`,
      ),
      json('find', UNFIXED),
    ]);
    const expected = matches.map(({ cluster, workload, owner = null, version, firstSeen, waiver }) => ({
      ...{ cluster, workload, owner, version, first_seen: firstSeen, waiver: waiver?.reason ?? null },
    }));
    expect([rows.length, rows]).toEqual([3, expect.arrayContaining(expected)]);
    expect(await sql("SELECT count(*) AS n FROM packages WHERE package = 'driftwood'", '--cluster=west')).toEqual([
      { n: 1 },
    ]);
  });

  it('has every format, keeps text as text, and says what has no scan', async () => {
    const query =
      "SELECT '=1+1' AS cell, '</script><b>' AS markup, [1, 2] AS list, NULL AS nothing FROM clusters LIMIT 1";
    const [table, csv, html] = await Promise.all(
      ['table', 'csv', 'html'].map((format) => command('sql', query, `--format=${format}`)),
    );
    expect(table.stdout).toMatch(/=1\+1 +<\/script><b> +\[1,2\] +-.*containers scanned \(2 unscanned\)/s);
    expect(csv.stdout).toBe('cell,markup,list,nothing\n\'=1+1,</script><b>,"[1,2]",\n');
    expect(html.stdout).not.toContain('</script><b>');
    expect(reader(html.stdout)().tabs[0].table().rows).toMatchObject([{ 1: '</script><b>' }]);

    const fingerprints = async (...args) =>
      (await json(...args, '--format=sarif')).runs[0].results.map((each) => each.partialFingerprints);
    expect(await fingerprints('sql', `FROM findings WHERE advisory = '${UNFIXED}'`)).toEqual(
      await fingerprints('find', UNFIXED),
    );
    expect((await command('sql', 'SELECT 1 FROM clusters', '--format=asff')).stderr).toContain(
      'needs these columns of findings',
    );
  });

  it.concurrent.each([
    ['DROP VIEW findings', 'read-only'],
    [`COPY (FROM findings) TO '${stateDir.replace("'", "''")}/index/copy.csv'`, 'read-only'],
    ['SELECT 1 FROM clusters; SET enable_external_access = true', 'one SELECT'],
    [`FROM clusters, read_text('${import.meta.filename}')`, 'Permission Error'],
    ['FROM clusters, range(300000)', 'more than 500,000 rows'],
    ['SELECT colour FROM findings', 'colour'],
  ])('refuses %s', async (query, problem) => {
    expect(await command('sql', query)).toMatchObject({
      code: 1,
      stdout: '',
      stderr: expect.stringContaining(problem),
    });
  });
});

it('sent each rule one summary, and named what expires soon', () => {
  const events = receiver.events();
  expect(events.map(({ data }) => `${data.rule} ${data.kind}`).sort()).toEqual([
    'checkout summary',
    'dates expiring',
    'dates summary',
  ]);
  expect(events.find(({ data }) => data.rule === 'checkout').data.findings).toEqual({ CRITICAL: 1 });
  expect(
    events
      .find(({ data }) => data.items)
      .data.items.map(({ name }) => name)
      .sort(),
  ).toEqual([`PolicyException ${HOME}/brief`, 'Waiver ashore-system/lab']);
});

it('records the waivers, and then writes nothing but the manifests for an unchanged fleet', async () => {
  const since = now();
  await runOnce();
  expect(await changesSince(since)).toEqual([
    `waived ${FIXED} east/api: new waiver`,
    'waived KSV001 east/api: new waiver',
  ]);

  const files = () =>
    ['index', 'history'].flatMap((folder) =>
      readdirSync(join(stateDir, folder), { recursive: true })
        .filter((path) => /\.(parquet|gz)$/.test(path))
        .map((path) => `${path} ${statSync(join(stateDir, folder, path)).mtimeMs}`),
    );
  const before = files();
  await runOnce();
  const written = files().filter((file) => !before.includes(file));
  expect(written.map((file) => file.split(' ')[0]).filter((path) => !path.startsWith('rules/'))).toEqual([
    'clusters/east.json.gz',
    'clusters/west.json.gz',
  ]);
});

it('tells the owner of a new advisory after a rescan, and shows that in `changes` and `status`', async () => {
  const since = now();
  receiver.requests.length = 0;
  writeAdvisoryDatabase([...ADVISORIES, { id: LATER, package: 'libtide', fixed: '1.0.9-r0', severity: 'CRITICAL' }], {
    cacheDir: env.TRIVY_CACHE_DIR,
  });
  expect(await command('rescan', '--all')).toMatchObject({ code: 0 });

  expect(await changesSince(since)).toEqual(
    ['east/api', 'west/a', 'west/b'].map((place) => `opened ${LATER} ${place}: new advisory`),
  );
  expect(await changesSince('1h', '--owner=checkout', '--severity=critical', '--fixable', '--change=opened')).toEqual([
    `opened ${LATER} east/api: new advisory`,
  ]);
  expect(receiver.events()).toMatchObject([
    { subject: LATER, data: { workloads: [{ cluster: 'east', name: 'api' }] } },
  ]);
  const [later, older] = await Promise.all(
    [LATER, UNFIXED].map(async (id) => (await json('find', id)).matches[0].firstSeen),
  );
  expect([later > since, older < since]).toEqual([true, true]);
  const { chart, rows } = (await page())('owner=checkout');
  expect(rows('This week').map((row) => `${row.Change} ${row.Advisory}`)[0]).toBe(`opened ${LATER}`);
  // The high one was waived, and then a second critical one came.
  const steps = chart.points.map(({ critical, high }) => `${critical} critical, ${high} high`);
  expect([...new Set(steps)]).toEqual(['1 critical, 1 high', '1 critical, 0 high', '2 critical, 0 high']);
  expect((await command('status')).stdout).toMatch(/NOTIFICATION +LAST DELIVERY.*\ncheckout +\d+s ago/);
});

it('follows a running fleet by itself, and closes nothing for a scan that fails', async () => {
  const running = await spawnAshore(['run', ...flags], env);
  const since = now();
  const pod = (image) => runningPod('lab', 'b', { app: image });
  const stateOf = async () => (await sql("SELECT state FROM containers WHERE workload = 'b'"))[0]?.state;
  await west.apply(pod({ ...images.api, id: images.api.id.replace(/\w{64}$/, '0'.repeat(64)) }));
  await expect.poll(stateOf, { interval: 1000 }).toBe('failed');
  expect(await changesSince(since)).toEqual([]);

  await west.apply(pod(images.clean));
  await expect
    .poll(() => changesSince(since), { interval: 1000 })
    .toEqual([FIXED, LATER].map((id) => `closed ${id} west/b: new image`));
  expect(
    (await json('find', UNFIXED, '--cluster=west')).matches.find(({ workload }) => workload === 'b').firstSeen < since,
  ).toBe(true);

  expect(await json('find', UNFIXED, '--fail-on=critical')).toMatchObject({
    code: 2,
    coverage: { clusters: [{ source: 'index' }, { source: 'index' }] },
  });

  // Another command leaves the index to the process that is running.
  const [asked, writes] = [now(), tempFile('writes.cjs', NO_INDEX_WRITES)];
  expect(await ashore(['cleanup', ...flags], { ...env, NODE_OPTIONS: `--require ${writes}` })).toMatchObject({
    code: 0,
  });
  expect((await readManifest(store, 'east')).checkedAt > asked).toBe(true);
  await running.stop();
});

it('names a damaged file, and makes current state again', async () => {
  const { files, changes } = await readManifest(store, 'east');
  const flip = (path) => {
    const bytes = readFileSync(join(stateDir, path));
    bytes[bytes.length >> 1] ^= 1;
    writeFileSync(join(stateDir, path), bytes);
  };
  const failure = (path) => ({
    code: 1,
    stdout: '',
    stderr: expect.stringContaining(`the index file ${path} is damaged`),
  });
  for (const path of [files.vulnerabilities, files.checks, changes[0].path]) flip(path);
  expect(
    await Promise.all([
      command('find', FIXED),
      command('find', 'KSV014'),
      command('changes'),
      command('find', FIXED, '--live'),
    ]),
  ).toMatchObject([failure(files.vulnerabilities), failure(files.checks), failure(changes[0].path), { code: 0 }]);

  flip(changes[0].path);
  rmSync(join(stateDir, 'index'), { recursive: true });
  expect((await command('report')).stderr).toMatch(/is missing; run `ashore cleanup`/);
  expect(await command('cleanup')).toMatchObject({ code: 0 });
  expect((await readManifest(store, 'east')).changes).toEqual(changes);
  expect((await json('report')).coverage.clusters).toMatchObject([{ source: 'index' }, { source: 'index' }]);
});

it('reads a cluster live when its index is old, and shows its last known state as a gap when it is down', async () => {
  const since = now();
  const manifest = await readManifest(store, 'west');
  await putManifest(store, { ...manifest, checkedAt: new Date(Date.now() - 3_600_000).toISOString() });
  const mixed = await json('report');
  expect(mixed.coverage.clusters).toMatchObject([{ source: 'index' }, { source: 'live', state: 'read' }]);
  expect(mixed.images).toEqual((await json('report', '--live')).images);
  expect((await json('sql', 'FROM clusters')).coverage.clusters[1].problems).toEqual([
    expect.stringContaining('behind'),
  ]);

  await putManifest(store, manifest);
  await west.stopApiServer();
  expect((await command('run', '--once')).code).toBe(1);
  const gate = (...args) => json('find', ...args, '--cluster=west', '-n', 'lab', '--fail-on=low');
  expect(await gate(FIXED)).toMatchObject({
    code: 2,
    matches: [{ cluster: 'west', workload: 'a' }],
    coverage: { isComplete: false, clusters: [{ state: 'unreachable', source: 'index', asOf: manifest.readAt }] },
  });
  expect([(await gate('CVE-2026-9999')).code, (await json('compliance', 'baseline')).coverage.isComplete]).toEqual([
    3,
    false,
  ]);
  expect((await command('find', FIXED)).stdout).toMatch(/west is unreachable, and is shown as it was \d+s ago/);
  expect(await changesSince(since)).toEqual([]);
});
