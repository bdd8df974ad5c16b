import { gzipSync } from 'node:zlib';
import { CreateBucketCommand, S3Client } from '@aws-sdk/client-s3';
import { beforeAll, describe, expect, it } from 'vitest';
import * as z from 'zod';
import { startEmbeddedSqs } from '../../../lib/apps/host/embedded-sqs.ts';
import { folderBucket } from '../../../lib/clients/store/folder.ts';
import { s3Bucket } from '../../../lib/clients/store/s3.ts';
import { Store, storePath } from '../../../lib/clients/store/store.ts';
import { onStop, tempDir } from '../../rig/processes.ts';

/** The embedded SQS serves S3's protocol too. */
async function onS3() {
  const { endpoint, stop } = await startEmbeddedSqs();
  onStop(stop);
  const client = new S3Client({ endpoint, forcePathStyle: true });
  await client.send(new CreateBucketCommand({ Bucket: 'store' }));
  return s3Bucket(client, 'store');
}

describe.each([
  ['S3', onS3],
  ['a folder', async () => folderBucket(tempDir())],
])('on %s', (_, open) => {
  it('lets one of many create a file, until it is removed', async () => {
    const bucket = await open();
    const create = () => bucket.create('claims/one', Buffer.from('mine'));
    expect((await Promise.all([create(), create(), create()])).filter(Boolean)).toHaveLength(1);
    await bucket.remove('claims/one');
    expect(await create()).toBe(true);
  });

  let bucket, store;
  beforeAll(async () => {
    bucket = await open();
    store = new Store(bucket);
  });

  it('puts, gets, lists and removes', async () => {
    expect(await Array.fromAsync(store.list('things'))).toEqual([]);
    await Promise.all(['things/a/1', 'things/b', 'things-too/c'].map((path) => store.put(path, { path })));

    expect(await store.get('things/a/1')).toEqual({ path: 'things/a/1' });
    expect((await Array.fromAsync(store.list('things'))).sort()).toEqual(['things/a/1', 'things/b']);
    await store.remove('things/b');
    expect(await store.get('things/b')).toBeUndefined();
  });

  it('opens format 1, and refuses a later format', async () => {
    await bucket.write('one.json.gz', gzipSync('{"formatVersion":1,"a":1}'));
    await bucket.write('two.json.gz', gzipSync('{"formatVersion":2}'));

    expect(await store.get('one')).toEqual({ a: 1 });
    await expect(store.get('two')).rejects.toThrow('format version 2');
    await expect(store.getCached('two')).rejects.toThrow('format version 2');
  });

  it.each([
    ['empty', Buffer.alloc(0)],
    ['not gzip', Buffer.from('x')],
    ['cut short', gzipSync('{"formatVersion":1,"a":1}').subarray(0, 20)],
    ['not JSON', gzipSync('{')],
    ['null', gzipSync('null')],
    ['without a version', gzipSync('{"a":1}')],
    ['of another shape', gzipSync('{"formatVersion":1,"a":"one"}')],
  ])('takes a document that is %s for damaged, and only in a cache for missing', async (_, bytes) => {
    await bucket.write('damaged.json.gz', bytes);
    const schema = z.object({ a: z.number() });

    await expect(store.get('damaged', schema)).rejects.toThrow('damaged.json.gz is damaged');
    expect(await store.getCached('damaged', schema)).toBeUndefined();
  });
});

it('gives any name a path of its own inside its folder', () => {
  const paths = ['east', 'East', '..', '../east', 'arn:aws:eks:eu-west-1:1:cluster/east', ''].map((name) =>
    storePath('heartbeats', name),
  );

  expect(new Set(paths.map((path) => path.toLowerCase())).size).toBe(paths.length);
  for (const path of paths) expect(path).toMatch(/^heartbeats\/[\w~-]+$/);
});
