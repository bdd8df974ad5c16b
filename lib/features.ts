import type { Feature } from './feature.ts';
import { scans } from './scans/feature.ts';

export const FEATURES: readonly Feature[] = [scans];
