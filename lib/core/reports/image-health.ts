import type { ClusterContext } from '../controller/cluster-context.ts';
import type { HealthCheck } from '../controller/health.ts';
import { clipField, rowsIn } from '../findings/inventory.ts';
import { addContainerRow, type ContainerRow, type WorkloadRow } from '../findings/inventory-rows.ts';
import { Results } from '../findings/results.ts';
import { readContainers, readWorkloads } from '../images/inventory.ts';
import { failureIn, withReported } from '../images/reported.ts';
import { allThatCanRun } from '../images/unstarted.ts';
import { reportScanning, scanningForReports } from './image-coverage.ts';

export interface Failing extends ContainerRow {
  readonly failure: string;
  readonly hasResult: boolean;
}

export const describeContainer = ({ kind, namespace, workload, container, failure }: Failing): string =>
  `${kind} ${namespace}/${workload}, container ${container}: ${clipField(failure)}`;

export const imageReportHealth: HealthCheck = async (clusterContext) => {
  const { total, failing } = await failingContainers(clusterContext);
  const [example] = failing;
  if (!example) return [];
  const count = `${failing.length} of ${total} scans failed`;
  return [{ message: `${count}; see \`ashore report --section coverage\`. ${describeContainer(example)}` }];
};

/** A failed scan leaves no report, or the last one. So failures are read from the store, for all that can run. */
export async function failingContainers(
  clusterContext: ClusterContext,
): Promise<{ total: number; failing: Failing[] }> {
  const reports = await reportScanning(clusterContext);
  if (!reports) return { total: 0, failing: [] };
  const scanning = await scanningForReports(clusterContext, reports, '');
  const { kube, cluster, runtime } = scanning.context;
  const ofPods = new Map<string, ContainerRow>();
  const workloads: WorkloadRow[] = [];
  for await (const row of rowsIn(kube, readContainers(scanning))) addContainerRow(ofPods, row);
  for await (const row of rowsIn(kube, await readWorkloads(scanning))) workloads.push(row);

  const results = new Results(runtime.store);
  const rows = await withReported(runtime.store, cluster, allThatCanRun([...ofPods.values()], workloads));
  const failing: Failing[] = [];
  for (const { reported, ...row } of rows) {
    if (!reported?.problem && !reported?.lastFailure) continue;
    const result = row.digest ? await results.result(row) : undefined;
    const failure = failureIn(reported, result, runtime.now());
    if (failure) failing.push({ ...row, failure, hasResult: result !== undefined });
  }
  return { total: rows.filter(({ reported }) => reported).length, failing };
}
