import type { Feature } from '../../core/controller/feature.ts';
import type { ClusterView } from '../../core/informer/subscription.ts';
import { REPORT_GROUP, reportResource } from '../../core/reports/kinds.ts';
import { type ReportSettings, reportSection } from '../../core/reports/settings.ts';
import { assessmentReports } from './assessments/part.ts';
import { complianceReports } from './compliance/part.ts';
import { componentReports } from './components/part.ts';
import { exportedReports } from './exporter/part.ts';
import { imageReports } from './images/part.ts';
import type { Part } from './part.ts';

const PARTS: readonly Part[] = [imageReports, assessmentReports, componentReports, complianceReports, exportedReports];

async function gather<T>(ask: (part: Part) => readonly T[] | Promise<readonly T[]> | undefined): Promise<T[]> {
  const answers = await Promise.all(PARTS.map(ask));
  return answers.flatMap((answer) => answer ?? []);
}

function noteIdleKinds({ kinds }: ReportSettings, view: ClusterView): void {
  const missing = kinds.filter((kind) => !view.find(REPORT_GROUP, kind));
  const message = `no CRD is installed for ${missing.join(', ')}; \`ashore crds\` prints them`;
  if (kinds.length === 0) view.note('NothingToDo', 'idle: reports.kinds is empty');
  else if (missing.length === kinds.length) view.note('CRDNotInstalled', `idle: ${message}`);
  else if (missing.length > 0) view.note('OptionalCRDNotInstalled', message);
}

export const reports: Feature<ReportSettings> = {
  section: reportSection,
  isIndexed: true,
  controllers: PARTS.flatMap(({ controllers = [] }) => controllers),
  rbac: PARTS.flatMap(({ rbac = [] }) => rbac),
  ownedKinds: PARTS.flatMap(({ ownedKinds = [] }) => ownedKinds),
  judgedKinds: PARTS.flatMap(({ judgedKinds = [] }) => judgedKinds),
  storeLifetimeDays: Object.fromEntries(
    PARTS.flatMap(({ storeLifetimeDays = {} }) => Object.entries(storeLifetimeDays)),
  ),
  subscriptions(settings, view) {
    noteIdleKinds(settings, view);
    return gather((part) => part.subscriptions?.(settings, view));
  },
  resync: (context, occasion) => gather((part) => part.resync?.(context, occasion)),
  health: (context) => gather((part) => part.health?.(context)),
  async crds(settings) {
    const names = settings.kinds.map((kind) => `${reportResource(kind).plural}.${REPORT_GROUP}`);
    return (await gather((part) => part.crds?.(settings))).filter(({ metadata }) => names.includes(metadata.name));
  },
};
