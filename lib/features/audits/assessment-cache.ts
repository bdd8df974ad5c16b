// Fleets repeat their charts, so an object's assessment is kept for the whole fleet. Its name in the store is a hash of
// all that Trivy is given, so only the same object under the same policies can read or replace it.

import { hash } from 'node:crypto';
import pLimit from 'p-limit';
import * as z from 'zod';
import { messageOf } from '../../base/errors.ts';
import { VERSION } from '../../base/version.ts';
import type { KubeObject } from '../../clients/kube/objects.ts';
import { storePath } from '../../clients/store/store.ts';
import { type Assessment, assessManifests, type ConfigRun, EvaluationError } from '../../clients/trivy/config.ts';
import type { ReconcileContext } from '../../core/controller/cluster-context.ts';
import { type Manifest, manifestOf } from '../../core/reports/audits/audited-object.ts';
import type { Field } from '../../core/reports/audits/policy-input.ts';

/** A policy that reads the clock or draws a number may answer differently next time. */
const UNREPEATABLE = /\bnow_ns\b|\brand\b|\buuid\b|\bdecode_verify\b|\bparse_and_verify/;

const IN_FLIGHT = 16;

const schema = z.object({
  passed: z.number(),
  findings: z.array(
    z.object({
      id: z.string(),
      severity: z.enum(['CRITICAL', 'HIGH', 'MEDIUM', 'LOW']),
      title: z.string(),
      description: z.string().optional(),
      message: z.string(),
      remediation: z.string().optional(),
    }),
  ),
}) as z.ZodType<Assessment>;

/** An owner's UID differs in each cluster. Only a policy that reads UIDs gets it. */
export function inputOf(object: KubeObject, fields: readonly Field[]): Manifest {
  const { ownerReferences } = object.metadata;
  const owners = fields.includes('uid') ? ownerReferences : ownerReferences?.map((owner) => ({ ...owner, uid: '' }));
  return manifestOf({ ...object, metadata: { ...object.metadata, ownerReferences: owners } }, fields);
}

/** As `assessManifests`, with Trivy run only on what the fleet has not seen. A store that fails only costs that run. */
export async function assessOnce(
  { runtime, log }: ReconcileContext,
  run: ConfigRun,
): Promise<(Assessment | undefined)[]> {
  const { store, trivy, metrics } = runtime;
  const { manifests, custom, clusterVersion, signal } = run;
  const isRepeatable = ![...custom.policies, ...custom.libraries].some(({ rego }) => UNREPEATABLE.test(rego));
  const rules = hash('sha256', JSON.stringify([VERSION, await trivy.version(signal), custom, clusterVersion]));
  const paths = manifests.map((manifest) => storePath('assessments', hash('sha256', rules + JSON.stringify(manifest))));
  let problem: unknown;
  const tolerate = (error: unknown): undefined => {
    problem = error;
  };
  const limit = pLimit(IN_FLIGHT);
  const known = await limit.map(paths, (path) =>
    isRepeatable && !problem ? store.getCached(path, schema).catch(tolerate) : undefined,
  );
  const missing = [...known.keys()].filter((at) => !known[at]);
  const merged = (found: readonly (Assessment | undefined)[]): (Assessment | undefined)[] => {
    for (const [place, at] of missing.entries()) known[at] = found[place];
    return known;
  };
  metrics.count('AuditsReused', manifests.length - missing.length);
  if (missing.length === 0) return known;

  const found = await assessManifests(trivy, { ...run, manifests: missing.map((at) => manifests[at] as object) }).catch(
    (error: unknown) => {
      throw error instanceof EvaluationError ? new EvaluationError(error.message, merged(error.assessments)) : error;
    },
  );
  metrics.count('AuditRuns');
  await limit.map(missing, async (at, place) => {
    if (isRepeatable && !problem && found[place]) await store.put(paths[at] as string, found[place]).catch(tolerate);
  });
  if (problem) log.warn('assessments cannot be shared with the fleet', { cause: messageOf(problem) });
  return merged(found);
}
