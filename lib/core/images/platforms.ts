import { LRUCache } from 'lru-cache';
import { remember } from '../../base/collections.ts';
import type { StringMap } from '../../clients/kube/objects.ts';
import type { PodSpec } from '../../clients/kube/outlines.ts';
import { NODES } from '../../clients/kube/resources.ts';
import type { ClusterContext, ReconcileContext } from '../controller/cluster-context.ts';
import type { PodSummary } from './pod.ts';
import { format, type PodSelector, requirementsOf } from './selectors.ts';

/**
 * Nodes' platforms are cached across invocations, since they do not change. Entries expire, because a node's name may
 * be reused.
 */
const known = new LRUCache<string, StringMap>({ max: 20_000, ttl: 600_000 });
/** After this many single reads, one list of all nodes is cheaper. */
const READS_BEFORE_LIST = 20;
const MAX_TERMS = 8;
const OS = 'kubernetes.io/os';
const ARCH = 'kubernetes.io/arch';
/** It chooses among an index's Windows images. No label does that for a processor's variants, such as ARMv7. */
const WINDOWS_BUILD = 'node.kubernetes.io/windows-build';

/** Tells which platform each pod runs on. */
export function platformFinder({
  kube,
  cluster,
}: ReconcileContext): (pod: Pick<PodSummary, 'nodeName' | 'nodeSelector'>) => Promise<string> {
  const reads = new Map<string, Promise<StringMap | undefined>>();
  let listed: Promise<void> | undefined;
  const learn = (name: string, labels: StringMap = {}): void => {
    known.set(
      `${cluster} ${name}`,
      Object.fromEntries([OS, ARCH, WINDOWS_BUILD].map((key) => [key, labels[key] ?? ''])),
    );
  };

  async function listAll(): Promise<void> {
    for await (const { metadata } of kube.list(NODES, { metadataOnly: true })) learn(metadata.name, metadata.labels);
  }

  async function read(name: string): Promise<StringMap | undefined> {
    if (reads.size < READS_BEFORE_LIST) {
      const node = await kube.get(NODES, { name }, { metadataOnly: true });
      if (node) learn(name, node.metadata.labels);
    } else {
      listed ??= listAll();
      await listed;
    }
    return known.get(`${cluster} ${name}`);
  }

  return async ({ nodeName, nodeSelector }) => {
    const node = nodeName
      ? (known.get(`${cluster} ${nodeName}`) ?? (await remember(reads, nodeName, () => read(nodeName))))
      : undefined;
    // A finished pod may outlive its node.
    return platformOf((name) => node?.[name] || nodeSelector?.[name]);
  };
}

function platformOf(label: (name: string) => string | undefined): string {
  const build = label(WINDOWS_BUILD) ?? '';
  return `${label(OS) || 'linux'}/${label(ARCH) || 'amd64'}${/^\d+(\.\d+){2}$/.test(build) ? `/${build}` : ''}`;
}

/**
 * The platform for a workload with no pod: that of the nodes which its node selector and required affinity allow. Where
 * they differ, the first by name is taken, so that the choice does not change as node pools grow. That prefers Linux,
 * and then amd64. With no such node, the template's own terms decide, and then the cluster's other nodes.
 */
export async function templatePlatform(context: ReconcileContext, spec: PodSpec): Promise<string> {
  const terms = spec.affinity?.nodeAffinity?.requiredDuringSchedulingIgnoredDuringExecution?.nodeSelectorTerms;
  const alternatives = (Array.isArray(terms) && terms.length > 0 ? terms : [undefined])
    .slice(0, MAX_TERMS)
    .map((term) => [...requirementsOf({ matchLabels: spec.nodeSelector }), ...requirementsOf(term)]);
  const found = await Promise.all(
    alternatives.map(async (all) => {
      const ofPlatform = all.filter(({ key }) => [OS, ARCH, WINDOWS_BUILD].includes(key));
      return (
        (await firstPlatform(context, all)) ??
        (await firstPlatform(context, ofPlatform)) ??
        platformOf((name) => all.find(({ key }) => key === name)?.values.toSorted()[0])
      );
    }),
  );
  return found.sort()[0] as string;
}

/** By invocation, and then by selector. */
const nodeLists = new WeakMap<ClusterContext, Map<string, Promise<string | undefined>>>();

function firstPlatform({ kube, clusterContext }: ReconcileContext, terms: PodSelector): Promise<string | undefined> {
  const labelSelector = terms.map(format).join(',');
  const lists = remember(nodeLists, clusterContext, () => new Map<string, Promise<string | undefined>>());
  return remember(lists, labelSelector, async () => {
    const platforms = new Set<string>();
    for await (const { metadata } of kube.list(NODES, { labelSelector, metadataOnly: true, notOlderThan: '0' }))
      platforms.add(platformOf((name) => metadata.labels?.[name]));
    return [...platforms].sort()[0];
  });
}
