import { purgeReports } from '../lib/audits/purge.ts';
import { queueHandler } from '../lib/runtime/handler.ts';

export const handler = queueHandler(purgeReports);
