import type { NamespaceFilter } from '../../base/namespace-filter.ts';
import { clip } from '../../base/text.ts';
import { apiVersionOf, type KubeObject, type Resource } from '../../clients/kube/objects.ts';
import type { KubeReader, ListScope } from '../../clients/kube/reader.ts';
import type { ClusterContext } from '../controller/cluster-context.ts';
import { CHART_PREDATES_FEATURE } from '../informer/notes.ts';
import type { Section } from '../settings/section.ts';

/**
 * One part of a cluster's inventory, as `find` and `report` read it. Objects are reduced to small rows inside the
 * function.
 */
export type Part<Row> = (clusterContext: ClusterContext, asked: Asked) => Promise<Reading<Row> | Whole<Row>>;

export interface Asked {
  readonly namespaces: NamespaceFilter;
  /** The id of a check that is searched for, in which `*` stands for anything. */
  readonly check?: string | undefined;
  /** Only what belongs to these. */
  readonly owners?: readonly string[] | undefined;
}

/** A part that does its own reading, and needs only one page. */
export interface Whole<Row> extends Pick<Reading<Row>, 'note'> {
  readonly rows: readonly Row[];
}

export interface Reading<Row> extends Pick<ListScope, 'outlined'> {
  /** The kinds to list, of those that the cluster serves. */
  readonly resources: readonly Resource[];
  /** Small for objects that may be a megabyte each. */
  readonly pageSize: number;
  /** If true, `rowsOf` receives objects from every namespace and applies the namespace filter itself. */
  readonly concernsOtherNamespaces?: boolean;
  /** Why the rows may be missing or out of date, if there is a reason. */
  readonly note?: string | undefined;
  rowsOf(objects: readonly KubeObject[]): Promise<readonly Row[]> | readonly Row[];
}

/** The rows of the whole cluster, with one page of objects in memory at a time. */
export async function* rowsIn<Row>(kube: KubeReader, reading: Reading<Row>): AsyncGenerator<Row> {
  const { resources, pageSize: limit, outlined, rowsOf } = reading;
  for (const resource of resources)
    for await (const page of kube.pages(resource, { limit, outlined })) yield* await rowsOf(page);
}

const MAX_TEXT_LENGTH = 500;

/** Free text in a row is shortened, so that one object cannot fill a function's response. */
export function clipField(text: string): string {
  return clip(text, MAX_TEXT_LENGTH);
}

/** Throws if the cluster's chart is older than the feature, and so would refuse the reads. Invalid settings stop no read. */
export async function requireGranted(clusterContext: ClusterContext, section: Section): Promise<void> {
  if ((await clusterContext.settings()).chartPredates(section)) throw new Error(CHART_PREDATES_FEATURE.message);
}

export async function served(clusterContext: ClusterContext, candidates: readonly Resource[]): Promise<Resource[]> {
  const { discovery } = clusterContext.kube('off');
  const found = await Promise.all(candidates.map((each) => discovery.resolve(apiVersionOf(each), each.kind)));
  return candidates.filter((_, at) => found[at]);
}
