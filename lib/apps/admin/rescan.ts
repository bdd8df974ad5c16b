import * as z from 'zod';
import { MAX_CAUSES, type Rescan, type RescanProgress, rescanChosen } from '../../core/images/rescan.ts';
import { reportSection, writesKind } from '../../core/reports/settings.ts';
import { chooseScans, scanSection } from '../../features/scans/index.ts';
import { chooseReports, whyUnreported } from '../cleanup/rescan-reports.ts';
import type { ClusterAction } from './cluster-action.ts';

export type RescanAnswer = RescanProgress | { readonly skipped: 'paused' | 'off' | 'observe' };

/**
 * With `request`, it starts one cluster's rescan. Without, it only reports the progress. It covers ContainerImageScans
 * and VulnerabilityReports. If one of their features is paused or stopped, it says so when the other has finished.
 */
export const rescanAction: ClusterAction<Rescan & { readonly request: boolean }, RescanAnswer> = {
  name: 'rescan',
  input: z.object({ since: z.iso.datetime(), images: z.array(z.string()), request: z.boolean() }),
  async run({ request, ...plan }, clusterContext) {
    // A paused cluster may be down, so its settings are not read.
    const [areScansPaused, areReportsPaused] = await Promise.all(
      [scanSection, reportSection].map(({ key }) => clusterContext.isPaused(key)),
    );
    if (areScansPaused && areReportsPaused) return { skipped: 'paused' };
    const settings = await clusterContext.settings();
    const hasReports = !settings.stops(reportSection) && writesKind(settings.of(reportSection), 'VulnerabilityReport');
    const scans = await clusterContext.ifEnforcing(scanSection);
    const reports = hasReports ? await clusterContext.ifEnforcing(reportSection) : undefined;

    const asked = request ? { freshAfter: plan.since } : undefined;
    const parts = await Promise.all([
      scans && rescanChosen(scans, await chooseScans(scans, plan), asked),
      reports && rescanChosen(reports, await chooseReports(reports, plan), asked && { ...asked, feature: 'reports' }),
    ]);
    const progress = sumOf(parts.filter((part) => part !== undefined));
    if (progress.updated + progress.failed < progress.total) return progress;

    if (areScansPaused || (hasReports && areReportsPaused)) return { skipped: 'paused' };
    if (settings.stops(scanSection) || settings.stops(reportSection)) throw settings.problem;
    if (!scans && !reports)
      return { skipped: hasReports || settings.modeOf(scanSection) !== 'off' ? 'observe' : 'off' };
    const causes = reports ? await whyUnreported(reports, plan) : [];
    return sumOf([progress, { total: causes.length, updated: 0, failed: causes.length, findings: 0, causes }]);
  },
};

/** Scans and reports show the same findings, so those are taken from the first that has objects. */
function sumOf(parts: readonly RescanProgress[]): RescanProgress {
  const sum = (field: 'total' | 'updated' | 'failed'): number => parts.reduce((all, part) => all + part[field], 0);
  return {
    total: sum('total'),
    updated: sum('updated'),
    failed: sum('failed'),
    findings: parts.find(({ total }) => total > 0)?.findings ?? 0,
    causes: parts.flatMap(({ causes }) => causes).slice(0, MAX_CAUSES),
  };
}
