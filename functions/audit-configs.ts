import { auditConfigs } from '../lib/audits/audit.ts';
import { queueHandler } from '../lib/runtime/handler.ts';

export const handler = queueHandler(auditConfigs);
