import { TerminalError } from '../../base/errors.ts';
import { hashOf } from '../../base/hash.ts';
import type { Kube } from '../../clients/kube/client.ts';
import { isApplied, withAppliedHash, withPreconditions } from '../../clients/kube/desired.ts';
import { kubeTime } from '../../clients/kube/objects.ts';
import type { ReconcileContext } from '../../core/controller/cluster-context.ts';
import { ImageStates, type Needs, type PlatformState } from '../../core/images/states.ts';
import { WORKLOAD_LABEL } from '../../core/images/workloads.ts';
import { waiversOnDemand } from '../../core/waivers/read.ts';
import { type DesiredScan, FIELD_MANAGER, SCANS, type Scan, subjectId } from './api.ts';
import { scanNames } from './names.ts';
import type { PlannedScan } from './plan.ts';
import { Publisher, type Reports } from './publish.ts';
import type { ScanSettings } from './settings.ts';

interface Synced extends Needs {
  /** The store had a newer result than the scan showed. */
  readonly wasBehind: boolean;
}

/** Brings single scans up to date. It lives for one invocation, in which they share what it reads. */
export class ScanSyncer {
  readonly #kube: Kube;
  readonly #images: ImageStates;
  readonly #publisher: Publisher;

  constructor(context: ReconcileContext<ScanSettings>) {
    const { kube, runtime, settings } = context;
    this.#kube = kube;
    this.#images = new ImageStates(context, { feature: 'scans', intervalMs: settings.interval });
    this.#publisher = new Publisher(kube, runtime.now, waiversOnDemand(context.clusterContext));
  }

  /** `onlyCollects` is true when a finished scan queued the key. */
  async sync(planned: PlannedScan, reports: readonly Reports[], onlyCollects: boolean): Promise<Synced> {
    const scan = await ensureScan(this.#kube, planned);
    const states = await this.#images.ofPods(planned.image, planned.pods);
    await this.#publisher.publish(scan, states, reports);
    const isNew = !planned.existing?.status?.conditions?.some(({ type }) => type === 'Reconciling');
    const needs = await this.#images.needsOf(states, { workload: scan.spec.workload, onlyCollects, isNew });
    const shownAt = planned.existing?.status?.lastSuccessfulScanTime;
    const isNewer = ({ result }: PlatformState): boolean =>
      !!shownAt && !!result && kubeTime(Date.parse(result.scannedAt)) > shownAt;
    return { ...needs, wasBehind: states.length > 0 && states.every(isNewer) };
  }
}

/**
 * Writes the scan if it differs. A new scan takes the first of its names that is free or already belongs to the same
 * subject.
 */
async function ensureScan(kube: Kube, { desired, existing, reported }: PlannedScan): Promise<Scan> {
  const options = { fieldManager: FIELD_MANAGER };
  const named = (name: string): DesiredScan => withAppliedHash({ ...desired, metadata: { ...desired.metadata, name } });
  async function update(observed: Scan): Promise<Scan> {
    const wanted = named(observed.metadata.name);
    if (isApplied(observed, wanted)) return observed;
    const isMinor = hashOf(observed.spec) === hashOf(wanted.spec);
    return kube.apply(SCANS, withPreconditions(wanted, observed), { ...options, isMinor });
  }
  if (existing) return update(existing);

  for (const name of scanNames(reported, desired.spec)) {
    const created = await kube.createWithApply(SCANS, named(name), options);
    if (created) return created;
    const holder = await kube.get<Scan>(SCANS, { namespace: desired.metadata.namespace, name });
    if (!holder) throw new Error(`ContainerImageScan ${name} came and went`);
    const isOperators = !holder.metadata.labels?.[WORKLOAD_LABEL] && subjectId(holder.spec) === subjectId(reported);
    if (isOperators || subjectId(holder.spec) === subjectId(desired.spec)) return update(holder);
  }
  throw new TerminalError('ScanNameTaken', `every name for ContainerImageScan ${desired.metadata.name} is taken`);
}
