import { SSMClient } from '@aws-sdk/client-ssm';
import * as z from 'zod';
import { checked } from '../../base/schema.ts';
import { awsConfig } from '../../clients/aws/config.ts';
import { PAUSE_CACHE_MS, withPauses } from '../../clients/fleet/pauses.ts';
import { Relays } from '../../clients/fleet/relayed.ts';
import { ssmFleet } from '../../clients/fleet/ssm.ts';
import { ssmPauses } from '../../clients/fleet/ssm-pauses.ts';
import { Queues, sqsClient } from '../../clients/queue/queues.ts';
import { withHistory } from '../../clients/store/history.ts';
import { onDemand } from '../../clients/store/on-demand.ts';
import { type Bucket, Store } from '../../clients/store/store.ts';
import { cloudWatchMetrics } from '../../clients/telemetry/cloudwatch-metrics.ts';
import { jsonLog } from '../../clients/telemetry/json-log.ts';
import { Trivy } from '../../clients/trivy/trivy.ts';
import { RETRY_DELAYS_SECONDS, type Runtime, TIMER_HORIZON_SECONDS } from '../../core/controller/runtime.ts';
import { FEATURES } from '../registry/features.ts';

/** Three attempts must fit into the shortest function's time. */
const SSM_TIMEOUT_MS = 8000;

const environmentSchema = z.object({
  /** The stack's name, such as ashore-prod. */
  ASHORE_SERVICE: z.string(),
  ASHORE_QUEUE_URL_PREFIX: z.url(),
  ASHORE_BUCKET: z.string(),
  ASHORE_HISTORY_BUCKET: z.string().default(''),
  ASHORE_FLEET_PATH: z.string().startsWith('/'),
  /** Role ids, separated by commas, whose messages may name any cluster. */
  ASHORE_FUNCTION_ROLE_IDS: z.string(),
});

export function awsRuntime(env: NodeJS.ProcessEnv): Runtime {
  const config = checked(env, environmentSchema);
  const ssm = new SSMClient(awsConfig({}, SSM_TIMEOUT_MS));
  const queues = new Queues(sqsClient(), config.ASHORE_QUEUE_URL_PREFIX);
  const fleet = ssmFleet(ssm, config.ASHORE_FLEET_PATH, config.ASHORE_FUNCTION_ROLE_IDS.split(','), new Relays(queues));
  const bucket = (name: string): Bucket =>
    onDemand(async () => (await import('../../clients/store/s3.ts')).ownS3Bucket(name));
  return {
    host: 'aws',
    features: FEATURES,
    queues,
    store: new Store(withHistory(bucket(config.ASHORE_BUCKET), bucket(config.ASHORE_HISTORY_BUCKET))),
    fleet: withPauses(fleet, ssmPauses(ssm, config.ASHORE_FLEET_PATH), PAUSE_CACHE_MS.aws),
    trivy: new Trivy(env, '/tmp/trivy'),
    log: jsonLog(),
    metrics: cloudWatchMetrics(config.ASHORE_SERVICE),
    now: Date.now,
    dryRun: false,
    retryDelaysSeconds: RETRY_DELAYS_SECONDS,
    timerHorizonSeconds: TIMER_HORIZON_SECONDS,
  };
}
