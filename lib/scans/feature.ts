import type { Feature } from '../feature.ts';
import { reconcileScansRoute, scanImageRoute } from './routes.ts';
import { type ScanSettings, scanSection } from './settings.ts';
import { scanSubscriptions } from './subscriptions.ts';

export const scans: Feature<ScanSettings> = {
  section: scanSection,
  routes: [reconcileScansRoute, scanImageRoute],
  subscriptions: scanSubscriptions,
  chores: async (context) => (await import('./chores.ts')).scanChores(context),
  crds: async () => [(await import('./crd.ts')).SCAN_CRD],
};
