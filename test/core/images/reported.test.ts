import { expect, it } from 'vitest';
import { folderBucket } from '../../../lib/clients/store/folder.ts';
import { Store } from '../../../lib/clients/store/store.ts';
import { Results } from '../../../lib/core/findings/results.ts';
import { withReported } from '../../../lib/core/images/reported.ts';
import { tempDir } from '../../rig/processes.ts';

const identity = { serviceAccount: 'default', pullSecrets: '' };
const image = (at: number) => ({
  namespace: 'shop',
  repository: 'registry.example/api',
  digest: `sha256:${String(at).padStart(64, '0')}`,
  platform: 'linux/amd64',
});

it.each([0, 600])("finds a cluster's failure among %i of other clusters, and lists only so many", async (others) => {
  const bucket = folderBucket(tempDir());
  let listed = 0;
  async function* list(folder: string) {
    for await (const path of bucket.list(folder)) {
      listed++;
      yield path;
    }
  }
  const store = new Store({ ...bucket, list });
  const fail = (cluster: string, at: number) =>
    new Results(store).putFailure(
      cluster,
      { ...image(at), ...identity },
      { reason: 'Error', message: cluster, attempts: 1 },
      0,
    );
  for (let at = 0; at < others; at++) await fail('west', at);
  await fail('east', 599);

  const rows = [599, 1].map((at) => ({ ...image(at), reports: { intervalMs: 1, ...identity } }));
  const found = await withReported(store, 'east', rows);

  expect(found.map(({ reported }) => reported.lastFailure?.message)).toEqual(['east', undefined]);
  expect(listed).toBeLessThanOrEqual(201);
});
