import { applyLabelRules } from '../lib/label-rules/reconcile.ts';
import { queueHandler } from '../lib/runtime/handler.ts';

export const handler = queueHandler(applyLabelRules);
