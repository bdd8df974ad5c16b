import { Readable } from 'node:stream';
import * as fc from 'fast-check';
import { beforeAll, beforeEach, describe, expect, it } from 'vitest';
import { Kube } from '../../../lib/clients/kube/client.ts';
import { Connection } from '../../../lib/clients/kube/connection.ts';
import { isApplied, withAppliedHash, withPreconditions } from '../../../lib/clients/kube/desired.ts';
import { parseJson, splitLines, splitList } from '../../../lib/clients/kube/json.ts';
import { kubeconfigEndpoints } from '../../../lib/clients/kube/kubeconfig.ts';
import { CONFIG_MAPS } from '../../../lib/clients/kube/resources.ts';
import { InMemoryMetrics } from '../../../lib/clients/telemetry/in-memory-metrics.ts';
import { createLog } from '../../../lib/clients/telemetry/log.ts';
import { tempFile } from '../../rig/ashore.ts';
import { startCluster } from '../../rig/cluster.ts';
import { connect, writeKubeconfig } from '../../rig/control-plane.ts';
import { refuse, startProxy } from '../../rig/proxy.ts';

let cluster, proxy;
beforeAll(async () => {
  cluster = await startCluster({ crds: [] });
});
beforeEach(async () => {
  proxy = await startProxy(cluster);
});

const clientOn = (connection, mode = 'enforce') =>
  new Kube(connection, {
    readOnly: mode !== 'enforce',
    log: createLog(() => undefined),
    metrics: new InMemoryMetrics(),
  });
const desired = (name, data = {}) => ({
  apiVersion: 'v1',
  kind: 'ConfigMap',
  metadata: { namespace: 'default', name },
  data,
});

it('keeps its connection alive', async () => {
  const kube = clientOn(connect(proxy));
  for (let times = 0; times < 10; times++)
    expect(await kube.get(CONFIG_MAPS, desired('absent').metadata)).toBeUndefined();
  expect(proxy.connections).toBe(1);
});

it('creates by apply without ever overwriting, and can then remove what it set', async () => {
  const kube = clientOn(connect(cluster));
  const created = await kube.createWithApply(CONFIG_MAPS, withAppliedHash(desired('new', { a: '1', b: '1' })));
  expect(await kube.createWithApply(CONFIG_MAPS, desired('new', { a: '2' }))).toBeUndefined();

  const smaller = withAppliedHash(desired('new', { a: '1' }));
  expect(isApplied(created, smaller)).toBe(false);
  const applied = await kube.apply(CONFIG_MAPS, withPreconditions(smaller, created));
  expect([applied.data, isApplied(applied, smaller)]).toEqual([{ a: '1' }, true]);
});

it('spares an object that changed, or was made again, since it was read', async () => {
  const kube = clientOn(connect(cluster));
  const read = await cluster.apply(desired('guarded'));
  await cluster.apply(desired('guarded', { a: '1' }));
  expect(await kube.delete(CONFIG_MAPS, read.metadata)).toBe('changed');

  await cluster.delete(read);
  expect(await kube.delete(CONFIG_MAPS, read.metadata)).toBe('gone');
  await expect(kube.apply(CONFIG_MAPS, withPreconditions(desired('guarded'), read))).rejects.toMatchObject({
    status: 409,
  });

  const again = await cluster.apply(desired('guarded'));
  await expect(kube.apply(CONFIG_MAPS, withPreconditions(desired('guarded', { a: '2' }), read))).rejects.toThrow();
  expect(await cluster.refresh(again)).toEqual(again);
});

it.each(['observe', 'off'])('sends no write in %s', async (mode) => {
  const kube = clientOn(connect(proxy), mode);
  const object = await cluster.apply(desired('kept'));

  await Promise.all([
    ...['apply', 'createWithApply', 'create', 'replace'].map((verb) => kube[verb](CONFIG_MAPS, object)),
    kube.patch(CONFIG_MAPS, object, {}, { type: 'merge' }),
    kube.delete(CONFIG_MAPS, object.metadata),
  ]);

  expect(proxy.requests).toEqual([]);
});

it.each(['', '..', 'a/b', '%2e'])('never puts the name "%s" in a path', async (name) => {
  await expect(
    clientOn(connect(proxy)).delete(CONFIG_MAPS, { namespace: 'default', name, uid: 'u', resourceVersion: '1' }),
  ).rejects.toThrow('cannot name');
  expect(proxy.requests).toEqual([]);
});

it('asks for new credentials after a 401, once', async () => {
  const asked = [];
  const withTokens = (fresh) =>
    new Connection({
      ...proxy,
      credentials: async (rejected) =>
        asked.push(rejected) && { headers: { authorization: `Bearer ${rejected ? fresh : 'expired'}` } },
    });

  expect(await clientOn(withTokens(cluster.token)).page(CONFIG_MAPS)).toHaveProperty('items');
  await expect(clientOn(withTokens('revoked')).page(CONFIG_MAPS)).rejects.toMatchObject({ status: 401 });
  expect(asked).toEqual([false, true, false, true]);
});

it('leaves a long Retry-After to its caller', async () => {
  proxy.fault = (_request, response) => refuse(response, 429, { 'retry-after': '60' });
  await expect(clientOn(connect(proxy)).page(CONFIG_MAPS)).rejects.toMatchObject({
    status: 429,
    retryAfterSeconds: 60,
  });
});

it('fails fast once a cluster keeps timing out', async () => {
  proxy.fault = () => undefined;
  const list = clientOn(connect(proxy, 200));

  await expect(list.page(CONFIG_MAPS)).rejects.toThrow('no answer');
  await expect(list.page(CONFIG_MAPS)).rejects.toThrow('no answer');
  await expect(list.page(CONFIG_MAPS)).rejects.toThrow('keeps timing out');
});

it('discovers the same with and without aggregation, and names a group that does not answer', async () => {
  const aggregated = await clientOn(connect(cluster)).discovery.apiResources();
  proxy.fault = (request, response, forward) => {
    request.headers.accept = 'application/json';
    return request.url === '/apis/batch/v1' ? refuse(response, 503) : forward();
  };

  const oneByOne = await clientOn(connect(proxy)).discovery.apiResources();

  const names = (resources) =>
    resources
      .map(({ group, version, plural, kind, namespaced }) => [group, version, plural, kind, namespaced].join())
      .sort();
  expect(names(oneByOne.resources)).toEqual(names(aggregated.resources.filter(({ group }) => group !== 'batch')));
  expect([aggregated.failedGroups, oneByOne.failedGroups]).toEqual([[], ['batch']]);
});

it('shares one request between kinds that are looked up together, and keeps no answer for a later kind', async () => {
  const asked = [];
  proxy.fault = (request, _response, forward) => {
    asked.push(request.url);
    forward();
  };
  const { discovery } = clientOn(connect(proxy));

  const found = await Promise.all(['Deployment', 'ReplicaSet'].map((kind) => discovery.preferred('apps', kind)));
  await discovery.resolve('apps/v1', 'DaemonSet');

  expect(found.map(({ plural }) => plural)).toEqual(['deployments', 'replicasets']);
  expect(asked).toEqual(['/apis/apps', '/apis/apps/v1', '/apis/apps/v1']);
});

describe('kubeconfigs', () => {
  it('merges a list of files, and names the contexts that there are', () => {
    const paths = [
      writeKubeconfig([{ ...cluster, name: 'a' }]),
      '/no/such/file',
      writeKubeconfig([{ ...proxy, name: 'b' }]),
    ].join(':');

    expect([...kubeconfigEndpoints(paths, []).keys()]).toEqual(['a']);
    expect(kubeconfigEndpoints(paths, ['b']).get('b').server).toBe(proxy.server);
    expect(() => kubeconfigEndpoints(paths, ['c'])).toThrow('its contexts: a, b');
  });

  it('does not quote a broken one', () => {
    const file = tempFile('kubeconfig', 'users:\n- user: {token: "hunter2\n');
    expect(() => kubeconfigEndpoints(file, [])).toThrow(/^(?!.*hunter2).*not a usable kubeconfig/s);
  });
});

describe('JSON streams', () => {
  const inChunks = (text, size) => {
    const bytes = Buffer.from(text);
    return Readable.from(
      Array.from({ length: Math.ceil(bytes.length / size) }, (_, at) => bytes.subarray(at * size, (at + 1) * size)),
    );
  };
  const tricky = fc.string({ unit: fc.constantFrom('"', '\\', '{', '}', '[', ']', 'é', '\n', 'a') });
  const items = fc.array(fc.record({ text: tricky, nested: fc.array(fc.record({ text: tricky })) }));

  it('splits any list and any watch, wherever the chunks end', async () => {
    const property = fc.asyncProperty(
      items,
      tricky,
      fc.integer({ min: 1, max: 40 }),
      fc.nat(2),
      async (objects, token, size, indent) => {
        const metadata = { continue: token };
        const list = splitList(
          inChunks(JSON.stringify({ kind: 'List', items: objects, metadata }, null, indent), size),
        );
        for (const object of objects) expect(JSON.parse((await list.next()).value)).toEqual(object);
        expect(JSON.parse((await list.next()).value)).toEqual({ kind: 'List', items: [], metadata });

        const lines = objects.map((object) => JSON.stringify(object));
        expect(await Array.fromAsync(splitLines(inChunks(lines.map((line) => `${line}\n`).join(''), size)))).toEqual(
          lines,
        );
      },
    );
    await fc.assert(property, { seed: 7, numRuns: 100 });
  });

  it('keeps a 64-bit integer exact', () => {
    const json = '{"big":9007199254740993,"small":1}';
    expect(JSON.stringify(parseJson(json))).toBe(json);
  });
});
