import { readFileSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import * as fc from 'fast-check';
import { beforeEach, describe, expect, it } from 'vitest';
import { putFeed, putFeedRecord } from '../../../lib/core/feeds/state.ts';
import { readWhole } from '../../../lib/core/history/files.ts';
import { readLedger } from '../../../lib/core/history/ledger.ts';
import { whyBehind } from '../../../lib/core/history/manifest.ts';
import { brief, container, DAY, finding, MINUTE, sampleIndex } from './fixtures.ts';

const [A, B, C] = ['CVE-2026-0001', 'CVE-2026-0002', 'CVE-2026-0003'];
const API = container('api', 'api:1');

let index, firstSync;
beforeEach(async () => {
  index = sampleIndex();
  await index.scan('api:1', [finding(A), finding(B)]);
  await index.scan('api:2', [finding(B, 'HIGH', { installedVersion: '1.0.5' }), finding(C)]);
  firstSync = await index.sync([API]);
});

const sync = async (...args) => brief(await index.sync(...args));
const filesIn = async (folder) =>
  (await Array.fromAsync(index.store.bucket.list(folder))).filter((path) => /\.(parquet|gz)$/.test(path));

describe('a change and its cause', () => {
  it('calls what is there at first a first sync, until nothing is waiting for its first scan', async () => {
    expect(brief(firstSync)).toEqual([`opened ${A} in api: first sync`, `opened ${B} in api: first sync`]);
    const west = { cluster: 'west', cause: 'changed' };
    const waiting = container('web', 'web:1', { scan: { hasSucceeded: false } });
    await index.sync([waiting], west);
    await index.scan('web:1', [finding(A)]);
    expect(await sync([container('web', 'web:1')], west)).toEqual([`opened ${A} in web: first sync`]);
    expect(await sync([container('web', 'web:1'), container('shop', 'web:1')], west)).toEqual([
      `opened ${A} in shop: new workload`,
    ]);
  });

  it('tells a new advisory from one that was withdrawn', async () => {
    await index.scan('api:1', [finding(B), finding(C)]);
    expect(await sync([API])).toEqual([`closed ${A} in api: advisory withdrawn`, `opened ${C} in api: new advisory`]);
  });

  it('closes nothing until a rollout has ended, keeps the time of a flaw that stays, and reopens on a rollback', async () => {
    const next = container('api', 'api:2');
    expect(await sync([API, next])).toEqual([`opened ${C} in api: new image`]);
    expect(await sync([next])).toEqual([`closed ${A} in api: new image`]);
    const back = await index.sync([API]);
    expect(brief(back)).toEqual([`closed ${C} in api: new image`, `reopened ${A} in api: new image`]);

    const removed = await index.sync([]);
    expect(brief(removed)).toEqual([`closed ${A} in api: workload removed`, `closed ${B} in api: workload removed`]);
    expect(removed.map(({ firstSeen }) => firstSeen)).toEqual([firstSync[0].time, firstSync[0].time]);
  });

  it('follows a waiver that is added, expires, or is removed', async () => {
    const expiresAt = new Date(index.now + 90_000).toISOString();
    const waivers = [
      { source: 'a', ids: [A], reason: 'for now', expiresAt },
      { source: 'b', ids: [B], reason: 'for good' },
    ];
    expect(await sync([API], { waivers })).toEqual([
      `waived ${A} in api: new waiver`,
      `waived ${B} in api: new waiver`,
    ]);
    expect(await sync([API], { waivers })).toEqual([`reopened ${A} in api: expired waiver`]);
    expect(await sync([API])).toEqual([`reopened ${B} in api: waiver removed`]);
  });

  it('records a new severity, a first fix, and exploitation', async () => {
    await index.scan('api:1', [finding(A, 'CRITICAL'), finding(B, 'HIGH', { fixedVersion: undefined })]);
    expect(await index.sync([API])).toMatchObject([
      { cause: 'new severity', severity: 'CRITICAL', wasSeverity: 'HIGH' },
    ]);
    await index.scan('api:1', [finding(A, 'CRITICAL'), finding(B)]);
    await putFeed(index.store, 'kev', { ids: [A] });
    await putFeedRecord(index.store, 'kev', { source: '', triedAt: '', copy: { fetchedAt: 'now', entries: 1 } });
    expect(await sync([API])).toEqual([`updated ${A} in api: now exploited`, `updated ${B} in api: fix available`]);
    rmSync(join(index.stateDir, 'feeds'), { recursive: true });
    expect(await sync([API])).toEqual([]);
  });

  it('follows the checks of a workload through its revisions, and closes none that was not audited', async () => {
    const workload = { kind: 'Deployment', name: 'api' };
    const object = (name, more = {}) => ({ kind: 'ReplicaSet', namespace: 'shop', name, workload, ...more });
    const failure = (name, id) => ({ ...object(name), id, title: id, severity: 'HIGH', message: 'it fails' });
    const audited = (objects, failures, kinds = ['ReplicaSet']) =>
      sync([API], { audits: { kinds, objects, failures, documents: { audits: {}, evidence: {} } } });

    expect(await audited([object('api-1')], [failure('api-1', 'KSV001'), failure('api-1', 'KSV002')])).toHaveLength(2);
    expect(await audited([object('api-2', { gap: { reason: 'NoReport' } })], [])).toEqual([]);
    expect(await audited([], [], [])).toEqual([]);
    expect(await sync([API], { problems: ['cannot read its audits'] })).toEqual([]);
    expect(await audited([object('api-2')], [failure('api-2', 'KSV002')])).toEqual(['closed KSV001 in api: new audit']);
    expect(await audited([], [])).toEqual(['closed KSV002 in api: workload removed']);
  });
});

describe('what cannot be seen', () => {
  it.each([
    ['a new image whose scan failed', [container('api', 'api:3', { scan: { failure: 'denied' } })]],
    ['a new image that waits for its scan', [container('api', 'api:3', { scan: undefined })]],
    [
      'a workload that is scaled to nothing',
      [container('api', 'api:1', { digest: '', pods: 0, unscannable: 'no pod' })],
    ],
    [
      'a failed rescan of an image with an older result',
      [container('api', 'clean:1', { scan: { failure: 'denied' } })],
    ],
    ['a result that may be incomplete', [container('api', 'doubtful:1')]],
    ['a cluster whose containers could not be read', undefined],
  ])('closes nothing: %s', async (_, containers) => {
    await index.scan('clean:1', []);
    await index.scan('doubtful:1', [], { incomplete: 'a layer was cut short' });
    expect([await sync(containers), await sync([API])]).toEqual([[], []]);
  });

  it('closes nothing when the store has lost its results', async () => {
    rmSync(join(index.stateDir, 'results'), { recursive: true });
    expect(await sync([API])).toEqual([]);
  });

  it('is behind after a problem, after 20 minutes, when its forwarder is silent, and when its settings stop it', async () => {
    const manifest = await index.manifest();
    const heartbeat = { sentAt: new Date(index.now - 10 * MINUTE).toISOString(), features: {} };
    expect([
      whyBehind(manifest, heartbeat, index.now),
      whyBehind(manifest, undefined, index.now + 19 * MINUTE),
      whyBehind(manifest, undefined, index.now + 21 * MINUTE),
      whyBehind(manifest, heartbeat, index.now + 6 * MINUTE),
      whyBehind({ ...manifest, problems: ['it is down'] }, heartbeat, index.now),
      whyBehind(manifest, { ...heartbeat, features: { index: { mode: 'off' } } }, index.now),
      whyBehind(manifest, { ...heartbeat, settingsProblem: 'a typo' }, index.now),
    ]).toEqual([
      undefined,
      undefined,
      expect.stringContaining('last read'),
      expect.stringContaining('heartbeat'),
      'it is down',
      'the setting index.mode is off',
      'a typo',
    ]);
  });
});

it('has changes that add up to the findings, whatever happens', async () => {
  const IDS = [A, B, C];
  const images = fc.constantFrom('a:1', 'a:2', 'b:1');
  const step = fc.record({
    rescan: fc.tuple(images, fc.subarray(IDS)),
    running: fc.array(fc.tuple(fc.constantFrom('api', 'web'), images), { maxLength: 3 }),
    waived: fc.subarray(IDS, { maxLength: 1 }),
  });
  const story = fc.asyncProperty(fc.array(step, { minLength: 3, maxLength: 12 }), async (steps) => {
    const own = sampleIndex();
    const results = new Map(['a:1', 'a:2', 'b:1'].map((image) => [image, []]));
    for (const image of results.keys()) await own.scan(image, []);
    for (const { rescan, running, waived } of steps) {
      results.set(...rescan);
      await own.scan(
        rescan[0],
        rescan[1].map((id) => finding(id)),
      );
      const waivers = waived.map((id) => ({ source: id, ids: [id], reason: 'known' }));
      await own.sync(
        running.map(([workload, image]) => container(workload, image)),
        { waivers },
      );

      const last = new Map(
        (await own.changes()).map(({ workload, advisory, change }) => [`${workload} ${advisory}`, change]),
      );
      const expected = running.flatMap(([workload, image]) =>
        results.get(image).map((id) => `${workload} ${id} ${waived.includes(id)}`),
      );
      const replayed = [...last].flatMap(([key, change]) =>
        change === 'closed' ? [] : `${key} ${change === 'waived'}`,
      );
      expect(new Set(replayed)).toEqual(new Set(expected));
    }
  });
  await fc.assert(story, { seed: 18, numRuns: 12 });
});

describe('the files', () => {
  it('stay as they are while the cluster does, except for the manifest', async () => {
    index.writes.length = 0;
    await index.sync([API]);
    await index.sync([API], { cause: 'changed' });
    expect(index.writes).toEqual(Array(2).fill('history/clusters/east.json.gz'));
  });

  it('show all of an update or none after a crash at any write, and record each change once', async () => {
    const next = [container('api', 'api:2')];
    let crashes = 0;
    for (let hasEnded = false; !hasEnded; crashes++) {
      let writes = 0;
      index.beforeWrite = () => {
        if (writes++ === crashes) throw new Error('killed');
      };
      hasEnded = await index.sync(next, { cause: 'changed' }).then(
        () => true,
        () => false,
      );
      const manifest = await index.manifest();
      await Promise.all(Object.values(manifest.files).map((path) => readWhole(index.store.bucket, path)));
      const [{ digest }] = await readLedger(index.store.bucket, manifest);
      expect([digest, (await index.changes()).length]).toEqual(hasEnded ? [next[0].digest, 4] : [API.digest, 2]);
    }
    expect(crashes).toBeGreaterThan(5);

    index.beforeWrite = () => {};
    await index.sync(next);
    const { files, changes } = await index.manifest();
    expect((await filesIn('index')).length).toBeGreaterThan(Object.keys(files).length);
    index.now += 11 * MINUTE;
    await index.sync(next);
    expect((await filesIn('index')).sort()).toEqual(Object.values(files).sort());
    expect((await filesIn('history/changes')).sort()).toEqual(changes.map(({ path }) => path).sort());
  });

  it('are merged when there are many small ones, and dropped after the retention', async () => {
    const recorded = [...firstSync];
    for (let at = 0; at < 20; at++) recorded.push(...(await index.sync([container('api', `api:${2 - (at % 2)}`)])));
    expect([recorded.length, await index.changes()]).toEqual([42, recorded]);
    expect((await index.manifest()).changes.length).toBeLessThan(8);

    index.now += 399 * DAY;
    await index.sync([API]);
    expect(await index.changes()).toEqual(recorded);
    index.settings = { historyDays: 30 };
    await index.sync([API]);
    expect(await index.changes()).toEqual([]);
    expect((await index.sync([]))[0].firstSeen).toBe(firstSync[0].time);
  });

  it('of current state are made again when they are lost, with no change recorded', async () => {
    const { files } = await index.manifest();
    rmSync(join(index.stateDir, 'index'), { recursive: true });
    expect([await sync([API]), (await filesIn('index')).sort()]).toEqual([[], Object.values(files).sort()]);
  });

  it('are looked for every six hours, and not at each change', async () => {
    const [path] = await filesIn('index/containers');
    const isThereAfter = async (ms) => {
      index.now += ms;
      await index.sync([API], { cause: 'changed' });
      return (await filesIn('index/containers')).includes(path);
    };
    await index.store.bucket.remove(path);
    expect([await isThereAfter(0), await isThereAfter(DAY / 4)]).toEqual([false, true]);
  });

  it('of the history are never replaced when they are damaged, nor removed when it starts again', async () => {
    const { ledger, changes } = await index.manifest();
    const file = join(index.stateDir, ledger);
    writeFileSync(file, readFileSync(file).subarray(1));
    await expect(index.sync([API])).rejects.toThrow(`the index file ${ledger} is damaged`);

    const manifest = join(index.stateDir, 'history/clusters/east.json.gz');
    writeFileSync(manifest, 'junk');
    await expect(index.sync([API])).rejects.toThrow('history/clusters/east.json.gz is damaged');
    rmSync(manifest);
    await index.sync([API]);
    index.now += DAY;
    await index.sync([API]);
    expect(await filesIn('history')).toEqual(expect.arrayContaining([ledger, changes[0].path]));
  });
});
