import type { Feature } from '../feature.ts';
import { wake } from '../queue/route.ts';
import { applyLabelRulesRoute } from './route.ts';
import { type LabelRuleSettings, labelRuleSection } from './settings.ts';

export const labelRules: Feature<LabelRuleSettings> = {
  section: labelRuleSection,
  routes: [applyLabelRulesRoute],
  subscriptions: async (settings, view) => (await import('./subscriptions.ts')).ruleSubscriptions(settings, view),
  // Events expire, so what is still wrong with the rules is said again.
  chores: async ({ cluster }) => [{ wake: wake(applyLabelRulesRoute, cluster, { type: 'rules' }) }],
  crds: async () => [],
  admission: async () => (await import('./admission.ts')).ruleAdmission,
};
