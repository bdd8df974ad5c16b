import { SEVERITIES } from '../../../../../core/findings/findings.ts';
import { countBy } from '../../counts.ts';
import { type ClusterCoverage, type Coverage, totalOf } from '../../coverage.ts';
import { auditGapTable, clusterTable, gapTable } from '../../coverage-tables.ts';
import type { Table } from '../../table.ts';
import { atLevels } from '../../tally.ts';
import { type Tab, tab } from '../model/answer.ts';
import type { Doubts } from '../model/coverage.ts';
import type { Container, Part } from '../model/part.ts';
import { totalsOf } from '../model/totals.ts';

export function coverageTabs(part: Part, containers: readonly Container[], coverage: Coverage, doubts: Doubts): Tab[] {
  const { fleet, levels } = part;
  const { audits } = coverage;
  function clusters(): Table<ClusterCoverage> {
    const searched = fleet.sections.includes('images')
      ? containers
      : part.placed.flat().map((use) => ({ use, judged: use.judged }));
    const byCluster = Map.groupBy(searched, ({ use }) => use.cluster);
    const description = "Findings in each cluster's images. An image counts once, however many pods run it.";
    return clusterTable(coverage, { description, levels }, ({ name, state, containers }) => {
      // Where every container is scanned and none matches the search, nothing is a known answer.
      const isClear = state === 'read' && containers.scanned > 0 && containers.scanned === totalOf(containers);
      const findings =
        totalsOf(fleet, byCluster.get(name) ?? []).findings ?? (isClear ? countBy(SEVERITIES, []) : undefined);
      return { counts: findings && atLevels(findings, levels) };
    }) as Table<ClusterCoverage>;
  }
  return [
    tab({
      title: 'Clusters',
      count: coverage.clusters.length,
      table: clusters,
      narrowTo: ({ name }) => ({ cluster: name }),
    }),
    { title: 'Not covered', count: coverage.gaps.length, doubt: doubts.containers, table: () => gapTable(coverage) },
    ...(audits && fleet.auditGaps.length > 0
      ? [
          {
            title: 'Not audited',
            count: audits.gaps.length,
            doubt: audits.gaps.length > 0 ? undefined : doubts.checks,
            table: () => auditGapTable(audits),
          },
        ]
      : []),
  ];
}
