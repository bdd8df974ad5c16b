import { queueHandler } from '../lib/runtime/handler.ts';
import { reconcileScans } from '../lib/scans/reconcile.ts';

export const handler = queueHandler(reconcileScans);
