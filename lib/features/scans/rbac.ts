import { JOBS, NODES, PODS } from '../../clients/kube/resources.ts';
import { cleanupQueue } from '../../core/controller/cleanup-queue.ts';
import { allow, type ChartValue, POD_IDENTITIES, type PolicyRule } from '../../core/controller/rbac.ts';
import { reconcileScansQueue } from '../../core/images/queues.ts';
import { pullRules } from '../../core/images/rbac.ts';
import { WORKLOAD_RESOURCES } from '../../core/images/workloads.ts';
import { waiverReaderRule } from '../../core/waivers/rbac.ts';
import { SCANS } from './api.ts';
import { REPORT_APIS } from './report.ts';

const { forwarder, exporter } = POD_IDENTITIES;

export const CUSTOM_WORKLOADS: ChartValue = { path: 'scans.workloads', lists: 'resources' };

const workloadRules = (resources: PolicyRule['resources']): PolicyRule[] => [
  allow([forwarder], ['list', 'watch'], resources, { check: 'if watched' }),
  allow([reconcileScansQueue], ['get'], resources, { check: 'if watched' }),
  allow([cleanupQueue], ['get', 'list'], resources, { check: 'if watched', evenWhenOff: true }),
];

export const SCANS_RBAC: readonly PolicyRule[] = [
  ...workloadRules([PODS, ...WORKLOAD_RESOURCES]),
  ...workloadRules(CUSTOM_WORKLOADS),
  allow([forwarder], ['list', 'watch'], [SCANS, ...REPORT_APIS], { check: 'if watched' }),
  allow([reconcileScansQueue], ['get', 'list'], [PODS, NODES]),
  allow([reconcileScansQueue], ['list'], [JOBS]),
  // It reads them one by one without this.
  allow(
    [reconcileScansQueue],
    ['list'],
    WORKLOAD_RESOURCES.filter(({ kind }) => kind !== JOBS.kind),
    { check: 'never' },
  ),
  allow([reconcileScansQueue], ['get', 'list', 'create', 'patch', 'delete'], [SCANS, ...REPORT_APIS]),
  allow([reconcileScansQueue], ['update'], [SCANS], { subresource: 'status' }),
  // Some clusters require this of whoever sets `blockOwnerDeletion` on a report.
  allow([reconcileScansQueue], ['update'], [SCANS], { subresource: 'finalizers', check: 'never' }),
  ...pullRules(),
  waiverReaderRule(reconcileScansQueue),
  // `find`, `report` and the exporter also show a cluster in which scans are off.
  allow([cleanupQueue], ['list'], [PODS, SCANS], { evenWhenOff: true }),
  allow([cleanupQueue], ['get', 'list'], [NODES], { evenWhenOff: true }),
  allow([exporter], ['list', 'watch'], [SCANS], { evenWhenOff: true }),
];
