import type { Feature } from '../feature.ts';
import { wake } from '../queue/route.ts';
import { admissionChore, admissionSubscriptions } from '../webhooks/index.ts';
import { applyLabelRulesRoute } from './route.ts';
import { admissionInputs, CONFIGURATION_NAME, type LabelRuleSettings, labelRuleSection } from './settings.ts';

export const labelRules: Feature<LabelRuleSettings> = {
  section: labelRuleSection,
  routes: [applyLabelRulesRoute],
  subscriptions: async (settings, view) => [
    ...(await (await import('./subscriptions.ts')).ruleSubscriptions(settings, view)),
    ...admissionSubscriptions(view, admissionInputs(settings), CONFIGURATION_NAME),
  ],
  // Events expire, so what is still wrong with the rules is said again.
  chores: async ({ cluster }) => [
    { wake: wake(applyLabelRulesRoute, cluster, { type: 'rules' }) },
    admissionChore(cluster),
  ],
  crds: async () => [],
  admission: async () => (await import('./admission.ts')).ruleAdmission,
};
