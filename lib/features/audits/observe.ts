import { remember } from '../../base/collections.ts';
import type { Ref } from '../../base/references.ts';
import { ListCache } from '../../clients/kube/list-cache.ts';
import type { KubeObject, Resource } from '../../clients/kube/objects.ts';
import { isDnsName } from '../../clients/kube/validation.ts';
import type { ReconcileContext } from '../../core/controller/cluster-context.ts';
import { isInScope, isSuperseded, keyOf, type Relatives } from '../../core/reports/audits/audited-object.ts';
import {
  type Controller,
  claimedController,
  deploymentOf,
  POD_CONTROLLERS,
  type PodsLeft,
  podsLeft,
  summariseController,
} from '../../core/reports/audits/controllers.ts';
import { DEPLOYMENTS, JOBS, kindNamed, PODS, REPLICA_SETS } from '../../core/reports/audits/kinds.ts';
import type { ObjectKey } from '../../core/reports/audits/queues.ts';
import {
  assessmentsFor,
  configReportsFor,
  nameIn,
  type Routing,
  reportKindsOf,
} from '../../core/reports/audits/routing.ts';
import type { AuditSettings } from '../../core/reports/audits/settings.ts';
import type { Observed } from './plan.ts';

/** Reads what one invocation's keys are about, with as few requests as it can. */
export class Observer {
  readonly #context: ReconcileContext<AuditSettings>;
  readonly #reportKinds: readonly Resource[];
  readonly #objects: ListCache;
  readonly #metadata: ListCache;
  readonly #keys: readonly ObjectKey[];
  readonly #read = new Map<ObjectKey, Promise<KubeObject | undefined>>();
  #deploymentsExpected: Promise<void> | undefined;
  readonly #replicaSets = new Map<string | undefined, Promise<Map<string | undefined, KubeObject[]>>>();
  readonly #controllers = new Map<string, Promise<Controller | undefined>>();
  readonly #podsLeft = new Map<string | undefined, Promise<PodsLeft>>();
  readonly #made = new Map<string, Promise<Map<string, KubeObject[]>>>();

  constructor(context: ReconcileContext<AuditSettings>, routing: Routing, keys: readonly ObjectKey[]) {
    this.#context = context;
    this.#keys = keys;
    this.#reportKinds = reportKindsOf(routing);
    this.#objects = new ListCache(context.kube, { metadataOnly: false });
    this.#metadata = new ListCache(context.kube, { metadataOnly: true });
    for (const key of keys) {
      const resource = kindNamed(key.kind);
      if (resource) this.#objects.expect(resource, key);
      for (const reports of this.#reportKindsFor(key))
        if (reports) this.#metadata.expect(reports, this.#reportRef(reports, key));
    }
  }

  async observe(key: ObjectKey): Promise<Observed> {
    const object = await this.#object(key);
    const mayHaveReport = object !== undefined || key.cause !== 'unreported';
    const [report, assessment] = await Promise.all(
      (mayHaveReport ? this.#reportKindsFor(key) : []).map(
        (reports) => reports && this.#metadata.get(reports, this.#reportRef(reports, key)),
      ),
    );
    return { key, object, report, assessment, ...(object && (await this.#relatives(object))) };
  }

  /** The pods or Jobs that name a controller which is gone. They get no event when it goes. */
  async orphans({ kind, namespace, name }: ObjectKey): Promise<ObjectKey[]> {
    const { kube, settings } = this.#context;
    const made = kind === 'CronJob' ? JOBS : POD_CONTROLLERS.includes(kind) ? PODS : undefined;
    if (!made || !isInScope(settings, { kind: made.kind, namespace })) return [];
    const byController = await remember(this.#made, `${made.kind}/${namespace}`, async () => {
      const all = await Array.fromAsync(kube.list(made, { namespace, metadataOnly: true, outlined: true }));
      return Map.groupBy(all, (object) => {
        const owner = claimedController(object);
        return `${owner?.kind}/${owner?.name}`;
      });
    });
    return (byController.get(`${kind}/${name}`) ?? []).map(keyOf);
  }

  /**
   * Returns a Deployment's ReplicaSets. They are queued with it, because a ReplicaSet with no pods gets no event when
   * it is superseded.
   */
  async revisions({ namespace, name }: ObjectKey): Promise<ObjectKey[]> {
    const { kube, settings } = this.#context;
    if (!isInScope(settings, { kind: REPLICA_SETS.kind, namespace })) return [];
    const byDeployment = await remember(this.#replicaSets, namespace, async () => {
      const all = await Array.fromAsync(kube.list(REPLICA_SETS, { namespace, metadataOnly: true, outlined: true }));
      return Map.groupBy(all, (replicaSet) => deploymentOf(replicaSet)?.name);
    });
    return (byDeployment.get(name) ?? []).map(keyOf);
  }

  #object(key: ObjectKey): Promise<KubeObject | undefined> {
    const resource = kindNamed(key.kind);
    // Objects that are out of scope are not read, because the chart may not grant it.
    const isReadable = resource?.namespaced === (key.namespace !== undefined) && isInScope(this.#context.settings, key);
    return remember(this.#read, key, async () =>
      resource && isReadable ? this.#objects.get(resource, key) : undefined,
    );
  }

  /** Only the ReplicaSets name their Deployments. */
  async #expectDeployments(): Promise<void> {
    const keys = this.#keys.filter(({ kind }) => kind === REPLICA_SETS.kind);
    // One that cannot be read fails its own key.
    const replicaSets = await Promise.all(keys.map((key) => this.#object(key).catch(() => undefined)));
    for (const replicaSet of replicaSets) {
      const name = replicaSet && deploymentOf(replicaSet)?.name;
      if (name) this.#metadata.expect(DEPLOYMENTS, { namespace: replicaSet.metadata.namespace, name });
    }
  }

  async #relatives(object: KubeObject): Promise<Relatives> {
    const { namespace, uid } = object.metadata;
    const claimed = claimedController(object);
    if (claimed) return { controller: await this.#controller({ kind: claimed.kind, namespace, name: claimed.name }) };
    const owner = deploymentOf(object);
    if (owner) this.#deploymentsExpected ??= this.#expectDeployments();
    await this.#deploymentsExpected;
    const deployment = owner && (await this.#metadata.get(DEPLOYMENTS, { namespace, name: owner.name }));
    if (deployment?.metadata.uid !== owner?.uid) return {};
    if (!isSuperseded(object, deployment)) return { deployment };
    const left = await remember(this.#podsLeft, namespace, () => podsLeft(this.#context.kube, namespace));
    return { deployment, podsEndAt: left.get(uid) };
  }

  #controller(key: ObjectKey): Promise<Controller | undefined> {
    return remember(this.#controllers, JSON.stringify(key), async () => {
      const resource = kindNamed(key.kind);
      // The API server lets an owner reference hold any text as its name.
      const found = resource && isDnsName(key.name) ? await this.#objects.get(resource, key) : undefined;
      return found && summariseController(found);
    });
  }

  #reportKindsFor(key: ObjectKey): [config: Resource | undefined, assessment: Resource | undefined] {
    const kinds = this.#reportKinds;
    return [kinds.find((resource) => resource === configReportsFor(key)), assessmentsFor(key, kinds)];
  }

  #reportRef(reports: Resource, key: ObjectKey): Ref {
    return { namespace: key.namespace, name: key.report ?? nameIn(reports, this.#context.settings.format, key) };
  }
}
