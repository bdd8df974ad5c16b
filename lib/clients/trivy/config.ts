import { mkdir, readFile, writeFile } from 'node:fs/promises';
import { availableParallelism } from 'node:os';
import { join } from 'node:path';
import pLimit, { type LimitFunction } from 'p-limit';
import { chunk, remember } from '../../base/collections.ts';
import { PolicyError } from './config-guard.ts';
import { CHECK_NAMESPACE, type CustomRego, isInUse, type RegoFile, regoFiles } from './config-rego.ts';
import { SELECTED_KINDS } from './config-selectors.ts';
import { type Trivy, TrivyError } from './trivy.ts';

export interface Finding {
  readonly id: string;
  readonly severity: 'CRITICAL' | 'HIGH' | 'MEDIUM' | 'LOW';
  readonly title: string;
  readonly description: string | undefined;
  readonly message: string;
  readonly remediation: string | undefined;
}

export interface Assessment {
  readonly findings: readonly Finding[];
  readonly passed: number;
}

/** A rule failed on one of the manifests. Trivy does not say on which, and drops that rule's findings for all. */
export class EvaluationError extends PolicyError {
  /** What the other rules found. */
  readonly assessments: readonly (Assessment | undefined)[];

  constructor(message: string, assessments: readonly (Assessment | undefined)[]) {
    super('InvalidPolicy', message);
    this.assessments = assessments;
  }
}

export interface ConfigRun {
  /** They all come from one cluster. */
  readonly manifests: readonly object[];
  readonly custom: CustomRego;
  /** What policies read as `data.k8s.version`. */
  readonly clusterVersion?: string | undefined;
  /** How long a run with custom policies may take, besides an allowance for each manifest. */
  readonly timeoutMs: number;
  readonly signal: AbortSignal;
}

interface Misconfiguration {
  readonly ID?: string;
  readonly Title?: string;
  readonly Description?: string;
  readonly Message?: string;
  readonly Resolution?: string;
  readonly Severity?: string;
  readonly Query?: string;
}

interface Output {
  readonly Results?: readonly {
    readonly Target: string;
    readonly MisconfSummary?: { readonly Successes?: number };
    readonly Misconfigurations?: readonly Misconfiguration[];
  }[];
}

const SEVERITIES = ['CRITICAL', 'HIGH', 'MEDIUM', 'LOW'] as const;
const ALLOWANCE_PER_MANIFEST_MS = 250;
const FLAGS = ['--skip-check-update', '--misconfig-scanners=kubernetes', '--format=json', '--output=output.json'];
// By default, Trivy drops up to ten policies that do not compile and carries on.
const CUSTOM_FLAGS = ['--config-check=rego', `--check-namespaces=${CHECK_NAMESPACE}`, '--rego-error-limit=0'];
/** Evaluating Rego is mostly allocation: collecting less often saves a fifth of the time. */
const GO_MEMORY = { GOGC: '400', GOMEMLIMIT: '600MiB' };

/** Two runs may go at once. One with custom policies takes both places. */
interface Turns {
  readonly door: LimitFunction;
  readonly places: LimitFunction;
}

const turns = new WeakMap<Trivy, Turns>();
const turnsOf = (trivy: Trivy): Turns => remember(turns, trivy, () => ({ door: pLimit(1), places: pLimit(2) }));

/** Trivy evaluates on one core. From this many manifests, a second one saves more than a second start costs. */
const HALVED_FROM = 200;

/**
 * An assessment for each manifest that `trivy config` could read. No cluster's policies are evaluated while another's
 * objects are on the disk.
 * Throws `PolicyError` for what a custom policy caused.
 */
export async function assessManifests(trivy: Trivy, run: ConfigRun): Promise<(Assessment | undefined)[]> {
  const { door, places } = turnsOf(trivy);
  if (isInUse(run.custom)) return door(() => places(() => places(assessInOneRun, trivy, run, regoFiles(run.custom))));
  const { length } = run.manifests;
  const isHalved = length >= HALVED_FROM && places.activeCount === 0 && availableParallelism() > 1;
  const groups = isHalved ? chunk(run.manifests, Math.ceil(length / 2)) : [run.manifests];
  return (await places.map(groups, (manifests) => assessInOneRun(trivy, { ...run, manifests }, []))).flat();
}

async function assessInOneRun(
  trivy: Trivy,
  run: ConfigRun,
  rego: readonly RegoFile[],
): Promise<(Assessment | undefined)[]> {
  const { output, failure } = await trivy.inPrivateDir((dir) => runIn(dir, trivy, run, rego));
  const results = new Map(output.Results?.map((result) => [result.Target, result]));
  const assessments = run.manifests.map((manifest, at) => {
    const result = results.get(`${at}.json`);
    if (!result) return undefined;
    const findings = (result.Misconfigurations ?? [])
      .filter((each) => isMeantFor(each, manifest))
      .map((each) => findingOf(each, run.custom));
    return { findings, passed: result.MisconfSummary?.Successes ?? 0 };
  });
  if (failure) throw new EvaluationError(failure, assessments);
  return assessments;
}

async function runIn(
  dir: string,
  trivy: Trivy,
  run: ConfigRun,
  rego: readonly RegoFile[],
): Promise<{ readonly output: Output; readonly failure: string | undefined }> {
  await Promise.all([mkdir(join(dir, 'objects')), mkdir(join(dir, 'rego'))]);
  // Indented, because Trivy tells findings that have the same message apart by their lines.
  const files = [
    ...run.manifests.map((manifest, at) => ({ path: `objects/${at}.json`, text: JSON.stringify(manifest, null, 1) })),
    ...rego.map(({ path, text }) => ({ path: `rego/${path}`, text })),
  ];
  await pLimit(16).map(files, ({ path, text }) => writeFile(join(dir, path), text));

  const limitMs = Math.ceil(run.timeoutMs + run.manifests.length * ALLOWANCE_PER_MANIFEST_MS);
  const tooSlow = rego.length > 0 ? AbortSignal.timeout(limitMs) : new AbortController().signal;
  const version = run.clusterVersion ? [`--k8s-version=${run.clusterVersion}`] : [];
  const args = ['config', ...FLAGS, ...(rego.length > 0 ? [...CUSTOM_FLAGS, ...version] : []), 'objects'];
  const inAuthorsTerms = (text: string): string =>
    text.replace(
      /[^\s"]*rego\/([\w-]+\.rego)/g,
      (found, path) => rego.find((file) => file.path === path)?.key ?? found,
    );

  const { stderr } = await trivy
    .run({ args, dir, env: GO_MEMORY, signal: AbortSignal.any([run.signal, tooSlow]) })
    .catch((error: unknown) => {
      if (tooSlow.aborted && error === tooSlow.reason)
        throw new PolicyError('PolicyTooSlow', `the policies took more than ${Math.round(limitMs / 1000)}s`);
      if (rego.length === 0 || !(error instanceof TrivyError)) throw error;
      if (error.wasKilled) throw new PolicyError('PolicyTooSlow', 'Trivy was killed, probably for the memory it took');
      const cause = error.message.replace(/^.*?load checks: (.*?\d+ errors? occurred.*?: )?/, '');
      throw new PolicyError('InvalidPolicy', inAuthorsTerms(cause));
    });
  // Trivy only logs a rule that fails while it is evaluated, and leaves its findings out.
  const failed = /\tERROR\t\[rego\] (.*rego\/(?:check|policy|library)-.*)/.exec(stderr)?.[1];
  const failure = failed && inAuthorsTerms(/err="(.*)"/.exec(failed)?.[1] ?? failed);
  return { output: JSON.parse(await readFile(join(dir, 'output.json'), 'utf8')), failure };
}

/** An object's findings must not depend on which others are in its run. */
function isMeantFor({ ID = '', Query = '' }: Misconfiguration, { kind = '' }: { readonly kind?: string }): boolean {
  return Query.startsWith(`data.${CHECK_NAMESPACE}.`) || (SELECTED_KINDS.get(ID)?.includes(kind) ?? true);
}

function findingOf(found: Misconfiguration, { policies }: CustomRego): Finding {
  const [, at, rule] = new RegExp(`^data\\.${CHECK_NAMESPACE}\\.p(\\d+)\\.deny_(.*)`).exec(found.Query ?? '') ?? [];
  // Trivy fills in these placeholders when a policy has no metadata, as Conftest's policies do not.
  const given = (text?: string): string | undefined => (text && !/^(N\/A$|Rego module:)/.test(text) ? text : undefined);
  const id = given(found.ID) ?? policies[Number(at)]?.name ?? 'unknown';
  return {
    id,
    severity: SEVERITIES.find((level) => level === found.Severity) ?? (rule?.startsWith('warn') ? 'LOW' : 'HIGH'),
    title: given(found.Title) ?? id,
    description: given(found.Description),
    message: found.Message ?? '',
    remediation: found.Resolution || undefined,
  };
}
