import * as fc from 'fast-check';
import { expect, it } from 'vitest';
import { FingerprintCache } from '../../../lib/core/informer/fingerprint-cache.ts';

const requestsOf = ({ name }) => [{ queue: 'q', cluster: 'c', group: name.slice(0, 3), key: { name, other: name } }];
const subscription = {
  id: 'test',
  observe: ({ data }) => data && { fingerprint: data.value, requests: requestsOf(data) },
};
const objectOf = (uid, data?) => ({ metadata: { uid: `uid-${uid}` }, data });

it('queues what a map of whole objects would, through changes, deletions and lists', () => {
  const names = fc.oneof(fc.constantFrom('api', 'web', '"name":"\\', '\t0\n'), fc.string({ unit: 'binary' }));
  const data = fc.option(fc.record({ name: names, value: fc.nat(2) }), { nil: undefined });
  const step = fc.record({ uid: fc.nat(150), data, action: fc.nat(100) });
  const property = fc.property(fc.array(step, { minLength: 400, maxLength: 800 }), (steps) => {
    const [cache, model] = [new FingerprintCache(subscription), new Map()];
    const sorted = (requests) => requests.map((each) => JSON.stringify(each)).sort();
    for (const { uid, data, action } of steps) {
      const before = model.get(uid);
      if (action === 0) {
        const gone = [...model].filter(([each]) => each % 3 === uid % 3);
        for (const [each] of gone) model.delete(each);
        cache.beginList();
        for (const [each, kept] of model) expect(cache.update(objectOf(each, kept)).requests).toEqual([]);
        expect(sorted([...cache.endList()].flatMap(({ requests }) => requests))).toEqual(
          sorted(gone.flatMap(([, was]) => requestsOf(was))),
        );
        continue;
      }
      const after = action < 25 ? undefined : data;
      const { requests } = action < 25 ? cache.deleted(objectOf(uid)) : cache.update(objectOf(uid, data));
      const wanted =
        JSON.stringify(before) === JSON.stringify(after)
          ? []
          : [before, after].flatMap((each) => (each ? requestsOf(each) : []));
      expect(JSON.stringify(requests)).toBe(JSON.stringify(wanted));
      if (after) model.set(uid, after);
      else model.delete(uid);
    }
    expect(cache.size).toBe(model.size);
  });
  fc.assert(property, { seed: 20, numRuns: 25 });
});

it('keeps the keys of replicas once, and gives back what changed keys took', () => {
  const [replicas, distinct] = [new FingerprintCache(subscription), new FingerprintCache(subscription)];
  const name = (at) => `${at}`.padEnd(200, '-');
  for (let at = 0; at < 5000; at++) {
    replicas.update(objectOf(at, { name: name(0) }));
    distinct.update(objectOf(0, { name: name(at) }));
  }
  expect([replicas.bytes / 5000 < 60, distinct.bytes < 5000]).toEqual([true, true]);
});
