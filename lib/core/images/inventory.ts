import pLimit from 'p-limit';
import { remember, uniqueBy } from '../../base/collections.ts';
import { controllerOf, type KubeObject } from '../../clients/kube/objects.ts';
import type { Pod, PodSpec, Workload } from '../../clients/kube/outlines.ts';
import { PODS } from '../../clients/kube/resources.ts';
import type { ReconcileContext } from '../controller/cluster-context.ts';
import { clipField, type Reading } from '../findings/inventory.ts';
import { addContainerRow, type ContainerRow, type WorkloadRow } from '../findings/inventory-rows.ts';
import type { OwnerOf } from '../findings/ownership.ts';
import { Owners } from './owners.ts';
import { platformFinder, templatePlatform } from './platforms.ts';
import { isFinished, NOT_PULLABLE, pullIdentityOf, runningImage, type StartedContainer, summarisePod } from './pod.ts';
import { containersOfTemplate, type Declared, declaredContainers, lineageOf, templateOf } from './templates.ts';
import { WORKLOAD_RESOURCES, type WorkloadSettings } from './workloads.ts';

const MAX_OWNERS_KEPT = 2000;

const NOT_PULLED = 'No node has pulled its image yet, so it has no scan.';
const NO_POD = 'No pod runs this image now, so it has no scan.';

/** What the two features scan in one cluster. */
export interface Scanning extends WorkloadSettings {
  readonly context: ReconcileContext;
  /** That of `scans`. */
  readonly intervalMs: number;
  /** Why nothing in a namespace gets a ContainerImageScan, if nothing does. */
  whyLeftOut(namespace: string): string | undefined;
  /** Present while a kind of report about images is written. */
  readonly reports: ReportScanning | undefined;
}

export interface ReportScanning {
  readonly intervalMs: number;
  covers(owner: KubeObject, image: string): boolean;
}

function reportsOf({ reports }: Scanning, owner: KubeObject, spec: PodSpec, image = ''): ContainerRow['reports'] {
  if (!image || !reports?.covers(owner, image)) return undefined;
  return { intervalMs: reports.intervalMs, ...pullIdentityOf({ spec }) };
}

/** The rows of containers that only a spec names. Their platform is the one that `reports` scans them for. */
async function declaredRows(
  scanning: Scanning,
  owner: KubeObject,
  spec: PodSpec,
  rows: readonly ContainerRow[],
): Promise<ContainerRow[]> {
  const all = rows.map((row) => ({ ...row, reports: reportsOf(scanning, owner, spec, row.specImages?.[0]) }));
  if (!all.some(({ reports }) => reports)) return all;
  const platform = await templatePlatform(scanning.context, spec);
  return all.map((row) => ({ ...row, platform }));
}

/** Containers are read from pods and not from scans, because coverage must show the containers that have no scan. */
export function readContainers(scanning: Scanning, ownerOf?: OwnerOf): Reading<ContainerRow> {
  const { context, intervalMs } = scanning;
  const platformOf = platformFinder(context);
  const owners = new Map<string, Owners>();
  const ownersIn = (namespace: string): Owners =>
    remember(owners, namespace, () => new Owners(context.kube, namespace, scanning));

  async function containersOf(whole: Pod): Promise<ContainerRow[]> {
    const pod = summarisePod(whole);
    const unstarted = unstartedContainers(whole, pod.containers);
    if (pod.containers.length + unstarted.length === 0) return [];
    const namespace = pod.metadata.namespace ?? '';
    const chain = await ownersIn(namespace).chain(pod);
    const { kind, metadata } = chain.at(-1) ?? pod;
    const owner = chain[1] ?? pod;
    const leftOut = scanning.whyLeftOut(namespace);
    const shared = {
      namespace,
      kind,
      workload: metadata.name,
      platform: await platformOf(pod),
      pods: 1,
      owner: await ownerOf?.(metadata),
      isFinished: pod.isFinished,
      controllers: [controllerOf(pod)?.uid ?? []].flat(),
      intervalMs,
    };
    const started = pod.containers.map((container): ContainerRow => {
      const image = runningImage(container);
      const specImage = clipField(container.specImage);
      const { repository, digest, tag } =
        'problem' in image ? { repository: specImage, digest: '', tag: undefined } : image;
      const unreadable = 'problem' in image ? clipField(image.problem) : undefined;
      const problem = unreadable ?? ('isPullable' in image && !image.isPullable ? NOT_PULLABLE : undefined);
      const reports = reportsOf(scanning, owner, whole.spec, container.specImage);
      return {
        ...shared,
        container: container.name,
        repository,
        digest,
        tag,
        unscannable: leftOut ?? unreadable,
        specImages: [specImage],
        reports: reports && { ...reports, problem },
      };
    });
    const waiting = unstarted.map((each) => ({ ...shared, ...each, unscannable: leftOut ?? NOT_PULLED }));
    // Reports take these from the controller's template. Admission adds pull secrets and affinities to a pod's own spec.
    const spec = WORKLOAD_RESOURCES.some(({ kind }) => kind === owner.kind) ? templateOf(owner) : whole.spec;
    return [...started, ...(await declaredRows(scanning, owner, spec, waiting))];
  }

  return {
    resources: [PODS],
    outlined: true,
    pageSize: 250,
    async rowsOf(pods) {
      for (const [namespace = '', own] of Map.groupBy(pods, ({ metadata }) => metadata.namespace))
        await ownersIn(namespace).preloadControllersOf(own);
      const rows = new Map<string, ContainerRow>();
      for (const row of (await pLimit(16).map(pods as readonly Pod[], containersOf)).flat()) addContainerRow(rows, row);
      // Pods come in order of namespace, so only the last one's owners can be asked for again.
      const last = pods.at(-1)?.metadata.namespace;
      for (const [namespace, { size }] of owners)
        if (namespace !== last || size > MAX_OWNERS_KEPT) owners.delete(namespace);
      return [...rows.values()];
    },
  };
}

/** Those that may still start. */
function unstartedContainers(pod: Pod, started: readonly StartedContainer[]): Declared[] {
  if (pod.metadata.deletionTimestamp || isFinished(pod)) return [];
  return declaredContainers(pod.spec).filter(({ container }) => !started.some(({ name }) => name === container));
}

/** Whatever can create a pod. The built-in kinds can, whether or not scans.workloadKinds names them. */
export async function readWorkloads(scanning: Scanning, ownerOf?: OwnerOf): Promise<Reading<WorkloadRow>> {
  const { context, workloadKinds, intervalMs } = scanning;
  const platformOf = platformFinder(context);
  const named = await Promise.all(
    workloadKinds.map(({ group, kind }) => context.kube.discovery.preferred(group, kind)),
  );

  async function rowOf(workload: Workload): Promise<WorkloadRow> {
    const { namespace = '', name } = workload.metadata;
    const spec = templateOf(workload);
    const shared = {
      namespace,
      kind: workload.kind,
      workload: name,
      platform: await platformOf({ nodeName: undefined, nodeSelector: spec.nodeSelector }),
      pods: 0,
      owner: await ownerOf?.(workload.metadata),
      unscannable: scanning.whyLeftOut(namespace) ?? NO_POD,
      intervalMs,
    };
    const declared = containersOfTemplate(workload).map((each) => ({ ...shared, ...each }));
    return { ...lineageOf(workload), containers: await declaredRows(scanning, workload, spec, declared) };
  }

  return {
    resources: uniqueBy(
      [...WORKLOAD_RESOURCES, ...named.flatMap((each) => each ?? [])],
      ({ group, kind }) => `${kind}.${group}`,
    ),
    outlined: true,
    pageSize: 250,
    rowsOf: (objects) => Promise.all((objects as readonly Workload[]).map(rowOf)),
  };
}
