import { compareText } from '../../base/collections.ts';
import { matchesGlob } from '../../base/glob.ts';
import { coversNamespace, type NamespaceFilter } from '../../base/namespace-filter.ts';
import { ignoreStatus } from '../../clients/kube/errors.ts';
import { describeRef, kubeTime } from '../../clients/kube/objects.ts';
import type { KubeReader } from '../../clients/kube/reader.ts';
import type { ClusterContext } from '../../core/controller/cluster-context.ts';
import type { HealthCheck } from '../../core/controller/health.ts';
import { clipField, type Part, type Reading, served } from '../../core/findings/inventory.ts';
import { type ExceptionRow, OVERDUE } from '../../core/findings/inventory-rows.ts';
import { expiryOf } from '../../core/waivers/expiry.ts';
import { readyOf, SOURCES, type Source } from './api.ts';
import { kyvernoApis } from './kyverno.ts';
import { claimOf, keyOf, keysBlockedBy, ownershipOf } from './ownership.ts';
import { summariseException } from './summary.ts';

/** `status` names the exceptions that expire first. */
const MAX_EXPIRIES = 100;

export interface ReachingException extends ExceptionRow {
  /** The namespace that it lives in, and those that it targets, which may be patterns. */
  readonly reach: readonly string[];
}

export const reachingInto = (namespaces: NamespaceFilter, rows: readonly ReachingException[]): ReachingException[] =>
  rows.filter(({ reach }) => reach.some((each) => mayCover(namespaces, each)));

export const exceptionsIn = (namespaces: NamespaceFilter, rows: readonly ReachingException[]): ExceptionRow[] =>
  reachingInto(namespaces, rows).map(({ reach: _, ...row }) => row);

export const reachingExceptions: Part<ReachingException> = async (clusterContext, { namespaces }) => {
  const reading = await exceptionsWithReach(clusterContext);
  return { ...reading, rowsOf: async (sources) => reachingInto(namespaces, await reading.rowsOf(sources)) };
};

export const exceptions: Part<ExceptionRow> = async (clusterContext, { namespaces }) => {
  const reading = await exceptionsWithReach(clusterContext);
  return { ...reading, rowsOf: async (sources) => exceptionsIn(namespaces, await reading.rowsOf(sources)) };
};

export async function exceptionsWithReach(clusterContext: ClusterContext): Promise<Reading<ReachingException>> {
  let forceTest: Promise<ForceTest> | undefined;

  async function rowsOf(source: Source): Promise<ReachingException[]> {
    const { policies, targets, message, reason, ...summary } = summariseException(source, clusterContext.runtime.now());
    const reached = targets.flatMap((target) => (target.namespaces.length > 0 ? target.namespaces : '*'));
    if (targets.length === 0) return [];
    const row = {
      ...summary,
      reach: [summary.namespace ?? [], reached].flat(),
      policies: clipField(policies.join(', ')),
      targets: clipField(
        targets
          .map(({ kind, namespaces, names }) => `${kind} ${namespaces.join(',') || '*'}/${names.join(',') || '*'}`)
          .join('; '),
      ),
      message: clipField(message),
      reason: reason && clipField(reason),
    };
    if (row.state !== 'Expired') return [row];
    forceTest ??= readForceTest(clusterContext.kube('off'));
    const isInForce = (await forceTest)(source);
    return [isInForce ? { ...row, state: OVERDUE, message: `overdue, still in force: it ${message}` } : row];
  }

  return {
    resources: await served(clusterContext, Object.values(SOURCES)),
    pageSize: 250,
    concernsOtherNamespaces: true,
    rowsOf: async (sources) => (await Promise.all((sources as readonly Source[]).map(rowsOf))).flat(),
  };
}

/** A target's namespace may be a pattern itself. */
function mayCover(filter: NamespaceFilter, pattern: string): boolean {
  return coversNamespace(filter, pattern) || filter.include.some((name) => matchesGlob(pattern, name));
}

/** Each exception in force that has an expiry. It is a problem from that time on, until a later check finds it revoked. */
export const exceptionHealth: HealthCheck = async (clusterContext) => {
  const kube = clusterContext.kube('off');
  const expiring: { source: Source; from: string }[] = [];
  for (const resource of await served(clusterContext, Object.values(SOURCES))) {
    for await (const source of kube.list<Source>(resource)) {
      const { at } = expiryOf(source);
      if (at !== undefined) expiring.push({ source, from: kubeTime(at) });
    }
  }
  if (expiring.length === 0) return [];
  const isInForce = await readForceTest(kube);
  return expiring
    .filter(({ source }) => isInForce(source))
    .sort((a, b) => compareText(a.from, b.from))
    .slice(0, MAX_EXPIRIES)
    .map(({ source, from }) => ({
      message: `${source.kind} ${describeRef(source.metadata)} is overdue, still in force: it expired at ${from}`,
      from,
    }));
};

type ForceTest = (source: Source) => boolean;

/** Tells whether Kyverno has an exception for a source, written by Ashore or by the operator that it replaces. */
async function readForceTest(kube: KubeReader): Promise<ForceTest> {
  const apis = kyvernoApis(await kube.discovery.apiResources());
  const lists = await ignoreStatus(
    [403],
    Promise.all(apis.map(({ exceptions }) => Array.fromAsync(kube.list(exceptions, { metadataOnly: true })))),
  );
  // While exceptions are off, the chart of 0.1.0 does not grant that list. Only a recorded revocation counts then.
  if (!lists) return (source) => readyOf(source)?.reason !== 'Expired';

  const candidates = lists.flat().flatMap((output) => {
    const claim = claimOf(output);
    return (claim ? [claim] : keysBlockedBy(output)).map(({ name }) => ({ name, output }));
  });
  const byName = Map.groupBy(candidates, ({ name }) => name);
  return (source) =>
    (byName.get(source.metadata.name) ?? []).some(({ output }) => ownershipOf(output, keyOf(source)) !== 'foreign');
}
