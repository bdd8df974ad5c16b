import { STATES } from '../../../../../core/images/coverage.ts';
import { workloadKey } from '../../images.ts';
import { ifFilled, type Table } from '../../table.ts';
import type { FailureFacts } from '../facts/facts.ts';
import { type Tab, tab } from '../model/answer.ts';
import type { Doubts } from '../model/coverage.ts';
import type { FleetUse } from '../model/fleet.ts';
import { type Container, isShown, type Part } from '../model/part.ts';
import { byNeed, type Totals, totalColumns, totalsOf } from '../model/totals.ts';
import { failuresDetail, findingDetails, placesDetail } from './details.ts';

interface WorkloadRow extends Totals {
  readonly use: FleetUse;
  readonly containers: readonly Container[];
  readonly failures: readonly FailureFacts[];
}

export function workloadsTab(part: Part, containers: readonly Container[], doubts: Doubts): Tab {
  const { fleet } = part;
  const workloads = Map.groupBy(containers, ({ use }) => use.workloadAt);
  const shown = [...workloads.values()].filter((own) => own.some((each) => isShown(part, each)));

  function described(): Table<WorkloadRow> {
    const failures = Map.groupBy(
      part.failures.filter((row) => !row.waiver && part.isSevere(row)),
      ({ cluster, namespace = '', workload: { kind, name } }) =>
        workloadKey({ cluster, namespace, kind, workload: name }),
    );
    const rows = shown.map((containers): WorkloadRow => {
      const { use } = containers[0] as Container;
      return Object.assign(totalsOf(fleet, containers), {
        use,
        containers,
        failures: failures.get(workloadKey(use)) ?? [],
      });
    });
    const unaudited = new Set(fleet.clusters.flatMap(({ name, audits }) => (audits && !audits.note ? [] : name)));
    const behind = new Set(fleet.auditGaps.map(({ cluster, namespace }) => `${cluster} ${namespace}`));
    const isAudited = ({ cluster, namespace }: FleetUse): boolean =>
      fleet.sections.includes('checks') && !unaudited.has(cluster) && !behind.has(`${cluster} ${namespace}`);
    const worstState = ({ containers }: WorkloadRow): string | undefined =>
      STATES.findLast((state) => containers.some(({ use }) => use.state === state));
    return {
      title: 'Workloads',
      description: "Each workload's findings and failed checks. Those with most to fix come first.",
      empty: 'No workload to show.',
      rows: rows.sort((a, b) => byNeed(a, b) || a.use.workloadAt - b.use.workloadAt),
      columns: [
        { title: 'Workload', value: ({ use }) => `${use.kind}/${use.workload}`, kind: 'name' },
        { title: 'Cluster', value: ({ use }) => use.cluster },
        { title: 'Namespace', value: ({ use }) => use.namespace },
        { title: 'State', value: worstState, kind: 'state' },
        ...totalColumns(part),
        {
          title: 'Failed checks',
          value: ({ use, failures }) => failures.length || (isAudited(use) ? 0 : undefined),
          kind: 'number',
        },
        ifFilled(rows, { title: 'Owner', value: ({ use }) => use.owner }),
      ],
      details: [
        placesDetail('Containers', ({ containers }) => containers.map(({ use }) => use)),
        ...findingDetails<WorkloadRow>(part, ({ containers }) => containers),
        failuresDetail('Failed checks', ({ failures }) => failures),
      ],
    };
  }
  return tab({
    title: 'Workloads',
    count: shown.length,
    doubt: doubts.findings,
    table: described,
    keyOf: ({ use }) => `${use.workloadAt}`,
  });
}
