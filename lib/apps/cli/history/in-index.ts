import { readFleetSet } from '../../../core/waivers/fleet-set.ts';
import { openAdminClient } from '../../backend/admin-client.ts';
import type { Backend } from '../../backend/backend.ts';
import { ClusterReader, type Scope, selectRunning } from '../report/clusters.ts';
import { type Coverage, coverageOf } from '../report/coverage.ts';
import { mapImages } from '../report/map-images.ts';
import type { ScopeOptions } from '../report/options.ts';
import { scopeOf } from '../report/view.ts';
import { type OpenIndex, openIndexAlone } from './open-index.ts';

export interface InIndex {
  readonly index: OpenIndex;
  readonly scope: Scope;
  /** What the index has no current scan for. An answer says nothing of that. */
  readonly coverage: Coverage;
  readonly backend: Backend | undefined;
}

/** For the commands that read the index alone, and so work while every cluster is down. */
export async function inIndex<T>(options: ScopeOptions, look: (found: InIndex) => Promise<T>): Promise<T> {
  await using admin = await openAdminClient(options);
  const { store, backend } = admin;
  const clusters = await admin.clusters(options.cluster);
  await using index = await openIndexAlone(store, backend?.kind === 'aws' ? backend.stack : undefined, clusters);
  if (index.clusters.size === 0)
    throw new Error('no cluster has an index yet; check --stage or --state-dir, and that index.mode is enforce');
  const unowned = options.owner && index.tables.manifests.find(({ hasOwners }) => !hasOwners);
  if (unowned)
    throw new Error(`--owner needs ownerLabels in the fleet settings, and ${unowned.cluster} was indexed without`);

  const call = (): Promise<never> => Promise.reject(new Error('it has no index'));
  const scope = { ...scopeOf(options, { store, call }, clusters, await readFleetSet(store)), index };
  const readers = clusters.map((name) => new ClusterReader(scope, name));
  await Promise.all(readers.map((reader) => reader.running()));
  const selection = await selectRunning(scope, readers, [], 'gaps');
  const images = await mapImages(scope, selection, (image) => image);
  return await look({
    index,
    scope,
    coverage: coverageOf(scope, readers, { images, unlisted: selection.unlisted }),
    backend,
  });
}
