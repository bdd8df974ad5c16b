import { lambda } from '../lib/runtime/handler.ts';
import { deliverTimers } from '../lib/runtime/timers.ts';

export const handler = lambda(deliverTimers);
