// What other parts of Ashore may know of scans.
export { type Finding, rankOf, SEVERITIES, type Severity } from './findings.ts';
export { Owners } from './owners.ts';
export { platformFinder } from './platforms.ts';
export { type Pod, type PodSummary, runningImage, summarisePod } from './pod.ts';
export { type ImageId, Results, type ScanResult } from './results.ts';
export { SCANS, type Scan } from './scan.ts';
export { type ScanSettings, scanSection } from './settings.ts';
