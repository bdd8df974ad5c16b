import { storePath } from '../../clients/store/store.ts';
import type { ClusterContext } from '../../core/controller/cluster-context.ts';
import type { ImageId } from '../../core/findings/results.ts';
import { type Published, readPublished } from '../../core/images/database.ts';
import { rescanChosen } from '../../core/images/rescan.ts';
import { reportSection, writesKind } from '../../core/reports/settings.ts';
import { chooseScans, scanSection } from '../../features/scans/index.ts';
import { chooseReports } from './rescan-reports.ts';

/** No object shows a result from after this, so every one is chosen. */
const EVERYTHING = { since: '9999-01-01T00:00:00Z', images: [] };

/** Once for each build of the advisory database, has the images that a cluster runs matched against it. */
export async function followDatabase(clusterContext: ClusterContext): Promise<void> {
  const { store, dryRun } = clusterContext.runtime;
  const published = dryRun ? undefined : await readPublished(store);
  const path = storePath('database', 'followed', clusterContext.member.name);
  if (!published || (await store.getCached<Published>(path))?.noticedAt === published.noticedAt) return;

  const [areScansPaused, areReportsPaused] = await Promise.all(
    [scanSection, reportSection].map(({ key }) => clusterContext.isPaused(key)),
  );
  const request = { freshAfter: published.noticedAt, cause: 'database' } as const;
  const scans = areScansPaused ? undefined : await clusterContext.ifEnforcing(scanSection);
  const reports = areReportsPaused ? undefined : await clusterContext.ifEnforcing(reportSection);
  const stored = new Map<string, readonly ImageId[]>();
  if (scans) await rescanChosen(scans, await chooseScans(scans, EVERYTHING), request, stored);
  if (reports && writesKind(reports.settings, 'VulnerabilityReport'))
    await rescanChosen(reports, await chooseReports(reports, EVERYTHING), { ...request, feature: 'reports' }, stored);
  if (!areScansPaused && !areReportsPaused && !(await clusterContext.settings()).problem)
    await store.put(path, published);
}
