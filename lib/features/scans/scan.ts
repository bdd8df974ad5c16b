import { type Description, OutputError, type Pulled } from '../../clients/trivy/images.ts';
import { TrivyError } from '../../clients/trivy/trivy.ts';
import type { ReconcileContext } from '../../core/controller/cluster-context.ts';
import { mayBeIncomplete } from '../../core/findings/caveats.ts';
import { findingKey, findingOf, unionOf } from '../../core/findings/findings.ts';
import { Results, type ScanFailure, type ScanResult } from '../../core/findings/results.ts';
import { currentDatabase } from '../../core/images/database.ts';
import { evaluate, type Matching } from '../../core/images/evaluate.ts';
import type { ScanRequest } from '../../core/images/queues.ts';
import { repullsOf } from '../../core/images/repulls.ts';
import { extrasOfCluster, extrasOfFleet, NO_EXTRAS } from './extras.ts';
import { explainRun, isMissing, OUT_OF_TIME, ScanError, wasTooHeavy } from './failure.ts';
import { type PullOrder, pullImage } from './pull.ts';

/** Time reserved for recording that a scan timed out. */
const RECORDING_MS = 5000;
/**
 * A scan that had less time than this, for example after a slow database download, is retried and not recorded as a
 * failure of the image.
 */
const FAIR_CHANCE_MS = 60_000;
const DISAGREES =
  'This result may be incomplete: Trivy found more in the image than in the stored list of its packages. Use the version of Trivy that Ashore pins.';

/** Resolves to true if the tenant's scan has begun to fail, or has stopped failing. */
export async function scanIfDue(context: ReconcileContext, request: ScanRequest): Promise<boolean> {
  const { cluster, log, runtime } = context;
  const results = new Results(runtime.store);
  const result = await results.result(request);
  const needed = request.feature === 'reports' ? await extrasOfCluster(context) : NO_EXTRAS;
  const lacksSecrets = ({ secrets }: Description | ScanResult): boolean => needed.secrets && !secrets;
  const isFresh = !!result && result.scannedAt >= request.freshAfter && !(needed.details && !result.details);
  if (isFresh && !mayBeIncomplete(result) && !lacksSecrets(result)) return false;
  const last = await results.failure(cluster, request, result);
  if (last && Date.parse(last.retryAt) > runtime.now()) return false;

  // The image is pulled if nothing is stored of it, and pulled again, in its turn, if what is stored is not enough.
  const stored = await results.description(request);
  const isWanting = stored ? !stored.packageLists || stored.incomplete !== undefined || lacksSecrets(stored) : isFresh;
  const hasTurn = isWanting && (await repullsOf(context).claim(request));
  if (isFresh && isWanting && !hasTurn) return false;

  const image = `${request.repository}@${request.digest}`;
  const extras = await extrasOfFleet(context);
  // If the image was too much for the function, its packages come first. The search for secrets gets a pull of its own.
  const findsSecrets = (extras.secrets || !!stored?.secrets) && !(last && !stored && wasTooHeavy(last.message));
  const order = { ...request, findsSecrets };
  const matching = { databaseBuiltAt: await currentDatabase(context), keepsDetails: extras.details };
  const limitMs = context.timeLeftMs() - RECORDING_MS;
  const timeout = limitMs >= FAIR_CHANCE_MS ? AbortSignal.timeout(limitMs) : new AbortController().signal;
  try {
    const signal = AbortSignal.any([context.signal, timeout]);
    const pulledAgain = hasTurn ? await pullAgain(context, order, signal) : undefined;
    if (isFresh && isWanting && !pulledAgain) return false;
    const description = pulledAgain ?? stored ?? (await pullImage(context, order, signal));
    const findings = await scan(context, request, description, matching, signal);
    log.info('scanned an image', { image, platform: request.platform, findings });
    return last !== undefined;
  } catch (error) {
    const cause = timeout.aborted && error === timeout.reason ? causeOf(new ScanError(OUT_OF_TIME)) : causeOf(error);
    await results.putFailure(cluster, request, { ...cause, attempts: (last?.attempts ?? 0) + 1 }, runtime.now());
    log.warn('an image could not be scanned', { image, cause: cause.message });
    runtime.metrics.count('ScanFailures');
    return last === undefined;
  }
}

/** A pull that fails leaves the stored description in use, so it is not a failure of the scan. */
async function pullAgain(
  context: ReconcileContext,
  request: PullOrder,
  signal: AbortSignal,
): Promise<Pulled | undefined> {
  try {
    return await pullImage(context, request, signal);
  } catch (error) {
    if (!(error instanceof ScanError || error instanceof OutputError)) throw error;
    if (isMissing(error)) await repullsOf(context).markGone(request);
    const image = `${request.repository}@${request.digest}`;
    context.log.warn('an image could not be pulled again, so its result may be incomplete', {
      image,
      cause: error.message,
    });
    return undefined;
  }
}

/** Returns the number of findings. The description is stored first, so that a failure to match costs no second pull. */
async function scan(
  context: ReconcileContext,
  request: ScanRequest,
  description: Description | Pulled,
  matching: Matching,
  signal: AbortSignal,
): Promise<number> {
  const results = new Results(context.runtime.store);
  const direct = 'vulnerabilities' in description ? description.vulnerabilities.map(findingOf) : undefined;
  // An earlier release's SBOM is written again so that it does not expire: its image may be gone for good.
  if (direct || !description.packageLists) await results.putDescription(request, description);
  let result = await evaluate(context, request, description, matching, signal);

  // A later Trivy may match on facts that a package list does not keep.
  const found = new Set(result.findings.map(findingKey));
  if (direct?.some((finding) => !found.has(findingKey(finding)))) {
    await results.putDescription(request, { ...description, incomplete: DISAGREES });
    result = { ...result, findings: unionOf([direct, result.findings]), incomplete: DISAGREES };
  }
  await record(context, result);
  return result.findings.length;
}

export async function record(
  { runtime: { store, metrics, now } }: ReconcileContext,
  result: ScanResult,
): Promise<void> {
  await new Results(store).putResult(result);
  metrics.count('ImagesScanned');
  metrics.gauge('DatabaseAgeHours', (now() - Date.parse(result.databaseBuiltAt)) / 3_600_000);
}

/** Rethrows errors that are not the image's fault, such as those of the database, the store or the cluster. */
function causeOf(error: unknown): Pick<ScanFailure, 'reason' | 'message'> {
  if (error instanceof ScanError) return { reason: 'Error', message: error.message };
  if (error instanceof TrivyError) return causeOf(explainRun(error));
  if (error instanceof OutputError) return { reason: 'ScanReportDecodeError', message: error.message };
  throw error;
}
