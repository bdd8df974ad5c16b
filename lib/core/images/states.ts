import { LRUCache } from 'lru-cache';
import { remember, uniqueBy } from '../../base/collections.ts';
import { messageOf } from '../../base/errors.ts';
import type { PodSpec } from '../../clients/kube/outlines.ts';
import type { ReconcileContext } from '../controller/cluster-context.ts';
import { mayBeIncomplete } from '../findings/caveats.ts';
import { parseImageReference } from '../findings/image-reference.ts';
import { type Access, Results, type ScanFailure, type ScanResult } from '../findings/results.ts';
import { platformFinder, templatePlatform } from './platforms.ts';
import { type PodSummary, pullIdentityOf, type RunningImage } from './pod.ts';
import type { ScanRequest } from './queues.ts';
import { repullsOf } from './repulls.ts';
import { type Resolution, type TagAccess, Tags } from './tags.ts';
import type { WorkloadRef } from './workloads.ts';

/** What the store holds for one image on one platform. */
export interface PlatformState {
  readonly access: Access;
  readonly result: ScanResult | undefined;
  /** The last attempt failed. An older result may be there too. */
  readonly failure: ScanFailure | undefined;
}

/** What the store holds for an image that only a workload's template names. */
export interface TemplateState extends Resolution {
  readonly access: TagAccess;
  readonly platform: string;
  /** Empty until the tag has been resolved for this tenant, and then one. */
  readonly states: readonly PlatformState[];
}

/** What an image is still waiting for. */
export interface Needs {
  readonly requests: readonly ScanRequest[];
  /** When a failed scan may be tried again. */
  readonly retryAt: readonly number[];
}

export interface Wants {
  readonly feature: 'scans' | 'reports';
  /** A result or a resolved tag of this age is due. */
  readonly intervalMs: number;
  /** A result that has had no search for secrets is not enough. */
  readonly secrets?: boolean;
  /** Nor is one without the advisories' descriptions and links. */
  readonly details?: boolean;
}

export interface Asking {
  /** It is reconciled when the scan is done. */
  readonly workload: WorkloadRef;
  /** A finished scan queued the key. Everything else that is outstanding has then been requested already. */
  readonly onlyCollects: boolean;
  /** Asks for an image with no result all the same, because nothing shows that it has been asked for. */
  readonly isNew?: boolean;
}

const NOTHING: Needs = { requests: [], retryAt: [] };

/** Reads images' results and decides which are due. It lives for one invocation, in which it shares what it reads. */
export class ImageStates {
  readonly #context: ReconcileContext;
  readonly #wants: Wants;
  readonly #results: Results;
  readonly #platformOf: (pod: PodSummary) => Promise<string>;
  readonly #recent = new LRUCache<string, Promise<ScanResult | undefined>>({ max: 32 });
  /** A result from before this time is due. */
  readonly freshAfter: string;

  constructor(context: ReconcileContext, wants: Wants) {
    this.#context = context;
    this.#wants = wants;
    this.#results = new Results(context.runtime.store);
    this.#platformOf = platformFinder(context);
    this.freshAfter = new Date(Math.max(0, context.runtime.now() - wants.intervalMs)).toISOString();
  }

  /**
   * One state for each platform of these pods, and none for an image that cannot be pulled. Results are looked up only by
   * digests that pods run. Writing another digest into an object does not reveal that image's findings.
   */
  async ofPods(image: RunningImage, pods: readonly PodSummary[]): Promise<PlatformState[]> {
    if (!image.isPullable) return [];
    const { repository, reportedRepository, digest } = image;
    const also = reportedRepository !== repository && { alsoIn: reportedRepository };
    const accesses: Access[] = [];
    for (const pod of pods) {
      const namespace = pod.metadata.namespace ?? '';
      accesses.push({ repository, ...also, digest, platform: await this.#platformOf(pod), namespace, ...pod.identity });
    }
    return Promise.all(uniqueBy(accesses, ({ platform }) => platform).map((access) => this.#stateOf(access)));
  }

  /** For one container of a template. It has a result only once the registry has shown this tenant the image. */
  async ofTemplate(namespace: string, spec: PodSpec, image: string): Promise<TemplateState | { problem: string }> {
    const access = tagAccessOf(namespace, spec, image);
    if ('problem' in access) return access;
    const { runtime, cluster } = this.#context;
    const [platform, resolution] = await Promise.all([
      templatePlatform(this.#context, spec),
      new Tags(runtime.store).resolution(cluster, access),
    ]);
    const { reference: _, ...tenant } = access;
    const digest = resolution.resolved?.digest;
    const states = digest ? [await this.#stateOf({ ...tenant, digest, platform })] : [];
    return { ...resolution, access, platform, states };
  }

  async needsOf(states: readonly PlatformState[], { workload, onlyCollects, isNew }: Asking): Promise<Needs> {
    // Outside `enforce` the result could not be written, so no image is pulled.
    if (this.#context.settings.mode !== 'enforce') return NOTHING;
    const isDue = async ({ access, result, failure }: PlatformState): Promise<boolean> => {
      if (failure) return this.#mayRetry(failure);
      if (!result) return !onlyCollects || !!isNew;
      if (onlyCollects) return false;
      if (this.#wants.details && !result.details) return true;
      const isWanting = mayBeIncomplete(result) || (!!this.#wants.secrets && !result.secrets);
      return !this.#isFresh(result) || (isWanting && repullsOf(this.#context).isDue(access));
    };
    const due = await Promise.all(states.map(isDue));
    return {
      requests: states
        .filter((_, at) => due[at])
        .map((state) => ({
          ...this.#request(state.access, workload),
          ...(this.#isOnlyOld(state) && { cause: 'interval' as const }),
        })),
      retryAt: states.flatMap(({ failure }, at) => (failure && !due[at] ? Date.parse(failure.retryAt) : [])),
    };
  }

  /** A request to resolve a tag also has its digest scanned. */
  async needsOfTemplate(state: TemplateState, asking: Asking): Promise<Needs> {
    if (this.#context.settings.mode !== 'enforce') return NOTHING;
    const { access, platform, resolved, failure, states } = state;
    const isFresh = !!resolved && resolved.resolvedAt >= this.freshAfter;
    const mayAsk = !asking.onlyCollects || (!!asking.isNew && !resolved);
    if (failure ? this.#mayRetry(failure) : !isFresh && mayAsk) {
      const { reference: resolve, ...tenant } = access;
      const request = this.#request({ ...tenant, digest: '', platform }, asking.workload);
      return { requests: [{ ...request, resolve }], retryAt: [] };
    }
    const { requests, retryAt } = await this.needsOf(states, asking);
    return { requests, retryAt: [...retryAt, ...(failure ? [Date.parse(failure.retryAt)] : [])] };
  }

  async #stateOf(access: Access): Promise<PlatformState> {
    const result = await remember(this.#recent, `${access.digest} ${access.platform}`, () =>
      this.#results.result(access),
    );
    const failure =
      result && this.#isFresh(result) ? undefined : await this.#results.failure(this.#context.cluster, access, result);
    return { access, result, failure };
  }

  #request(access: Access, { group, kind, name }: WorkloadRef): ScanRequest {
    const feature = this.#wants.feature === 'reports' && { feature: 'reports' as const };
    return { ...access, freshAfter: this.freshAfter, ...feature, group, kind, name };
  }

  #isOnlyOld({ result, failure }: PlatformState): boolean {
    const { secrets, details } = this.#wants;
    return (
      !!result?.basis &&
      !failure &&
      !mayBeIncomplete(result) &&
      !(secrets && !result.secrets) &&
      !(details && !result.details)
    );
  }

  #isFresh({ scannedAt }: ScanResult): boolean {
    return scannedAt >= this.freshAfter;
  }

  #mayRetry({ retryAt }: ScanFailure): boolean {
    return Date.parse(retryAt) <= this.#context.runtime.now();
  }
}

/** How a template's image would be pulled, or why it cannot be. */
export function tagAccessOf(namespace: string, spec: PodSpec, image: string): TagAccess | { problem: string } {
  try {
    const { repository, tag = 'latest', digest } = parseImageReference(image);
    if (!repository) throw new Error(`"${image}" names no repository`);
    return { repository, reference: digest ?? tag, namespace, ...pullIdentityOf({ spec }) };
  } catch (error) {
    return { problem: `Its image cannot be scanned: ${messageOf(error)}.` };
  }
}
