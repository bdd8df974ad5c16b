import { audits } from './audits/feature.ts';
import { exceptions } from './exceptions/feature.ts';
import type { Feature } from './feature.ts';
import { labelRules } from './label-rules/feature.ts';
import { scans } from './scans/feature.ts';
import { watchers } from './webhooks/feature.ts';

export const FEATURES: readonly Feature[] = [scans, audits, watchers, labelRules, exceptions];
