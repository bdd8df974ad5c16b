import { queueHandler } from '../lib/runtime/handler.ts';
import { scanImage } from '../lib/scans/scan-image.ts';

export const handler = queueHandler(scanImage);
