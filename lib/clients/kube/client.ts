import type { ObjectReference, Ref } from '../../base/references.ts';
import type { Log } from '../telemetry/log.ts';
import type { Metrics } from '../telemetry/metrics.ts';
import type { ApiRequest, Connection } from './connection.ts';
import { hasStatus, ignoreStatus } from './errors.ts';
import {
  apiVersionOf,
  type DesiredMeta,
  type DesiredObject,
  describeRef,
  FIELD_MANAGER,
  type KubeObject,
  type Resource,
} from './objects.ts';
import { collectionPath, objectPath } from './paths.ts';
import { KubeReader } from './reader.ts';

interface KubeOptions {
  /** Writes are logged and not sent. */
  readonly readOnly: boolean;
  readonly log: Log;
  readonly metrics: Metrics;
  readonly signal?: AbortSignal;
  readonly guard?: WriteGuard;
  /** Called before each write, also one that is only logged. */
  onWrite?(options: WriteOptions): void;
}

export interface WriteOptions {
  readonly fieldManager?: string;
  readonly subresource?: string;
  /** What the write is for, in a guard's Event: `rule "team"`. */
  readonly subject?: string;
  /** The caller limits the rate of this write itself, so a guard neither counts nor holds it. */
  readonly isPaced?: boolean;
  /** It changes no result, so the fleet's index need not follow it. */
  readonly isMinor?: boolean;
}

/** A write that is about to be sent. */
export interface Write extends WriteOptions {
  readonly verb: 'apply' | 'create' | 'update' | 'patch' | 'delete';
  readonly object: ObjectReference;
  /** Of the object as it was read. */
  readonly resourceVersion: string | undefined;
  readonly body: unknown;
}

/** Stands around every write that is not a dry run. */
export interface WriteGuard {
  /** Calls `send`, or throws. `kube` is for the guard's own Events. */
  pass<T extends KubeObject>(write: Write, kube: Kube, send: () => Promise<T>): Promise<T>;
}

interface PatchOptions extends WriteOptions {
  readonly type: keyof typeof PATCH_TYPES;
  /** Returns what the server would store, and stores nothing. */
  readonly dryRun?: boolean;
}

export interface Preconditions extends Ref {
  readonly uid: string;
  readonly resourceVersion: string;
}

const PATCH_TYPES = { merge: 'application/merge-patch+json', json: 'application/json-patch+json' } as const;

/**
 * The cluster client. A read-only client logs each write instead of sending it, and returns the
 * object that it was given. A `uid` or `resourceVersion` in a written object is a precondition: a mismatch throws 409.
 */
export class Kube extends KubeReader {
  readonly #options: KubeOptions;

  constructor(connection: Connection, options: KubeOptions) {
    super(connection, options.signal);
    this.#options = options;
  }

  /** Forced server-side apply. */
  async apply<T extends DesiredObject>(
    resource: Resource,
    object: T,
    options: WriteOptions = {},
  ): Promise<T & KubeObject> {
    const { namespace, name } = object.metadata;
    return this.#write('apply', resource, object, options, {
      method: 'PATCH',
      path: objectPath(resource, namespace, name, options.subresource),
      query: { fieldManager: options.fieldManager ?? FIELD_MANAGER, force: true },
      contentType: 'application/apply-patch+yaml',
      body: object,
    });
  }

  /**
   * Applies only if the name is free, and otherwise returns `undefined`. A POST would do that too, but its fields
   * could not be removed by a later apply. No object has resource version 1, and a create ignores the field.
   */
  createWithApply<T extends DesiredObject>(
    resource: Resource,
    object: T,
    options?: WriteOptions,
  ): Promise<(T & KubeObject) | undefined> {
    const metadata = { ...object.metadata, resourceVersion: '1' };
    return ignoreStatus([409], this.apply(resource, { ...object, metadata }, options));
  }

  async create<T extends DesiredObject>(
    resource: Resource,
    object: T,
    options: WriteOptions = {},
  ): Promise<T & KubeObject> {
    return this.#write('create', resource, object, options, {
      method: 'POST',
      path: collectionPath(resource, object.metadata.namespace),
      query: { fieldManager: options.fieldManager ?? FIELD_MANAGER },
      body: object,
    });
  }

  async replace<T extends KubeObject>(resource: Resource, object: T, options: WriteOptions = {}): Promise<T> {
    const { namespace, name } = object.metadata;
    return this.#write('update', resource, object, options, {
      method: 'PUT',
      path: objectPath(resource, namespace, name, options.subresource),
      query: { fieldManager: options.fieldManager ?? FIELD_MANAGER },
      body: object,
    });
  }

  /** Patches `observed`. The patch must carry its own preconditions. */
  async patch<T extends KubeObject>(
    resource: Resource,
    observed: T,
    patch: unknown,
    options: PatchOptions,
  ): Promise<T> {
    const { namespace, name } = observed.metadata;
    return this.#write('patch', resource, observed, options, {
      method: 'PATCH',
      path: objectPath(resource, namespace, name, options.subresource),
      query: { fieldManager: options.fieldManager ?? FIELD_MANAGER, dryRun: options.dryRun ? 'All' : undefined },
      contentType: PATCH_TYPES[options.type],
      body: patch,
    });
  }

  /** Deletes an object only if it is still exactly the one that was read. */
  async delete(resource: Resource, metadata: Preconditions): Promise<'deleted' | 'gone' | 'changed'> {
    const { namespace, name, uid, resourceVersion } = metadata;
    const path = objectPath(resource, namespace, name);
    const body = { preconditions: { uid, resourceVersion }, propagationPolicy: 'Background' };
    try {
      await this.#write('delete', resource, { metadata }, {}, { method: 'DELETE', path, body });
      return 'deleted';
    } catch (error) {
      if (hasStatus(error, 404, 409)) return error.status === 404 ? 'gone' : 'changed';
      throw error;
    }
  }

  async #write<T extends { metadata: DesiredMeta }>(
    verb: Write['verb'],
    resource: Resource,
    object: T,
    options: WriteOptions,
    request: ApiRequest,
  ): Promise<T & KubeObject> {
    const { readOnly, log, metrics, guard, onWrite } = this.#options;
    const change = `${verb} ${resource.kind} ${describeRef(object.metadata)}`;
    if (request.query?.dryRun) return readOnly ? (object as T & KubeObject) : this.request(request);
    onWrite?.(options);
    if (readOnly) {
      log.info(`would ${change}`);
      metrics.count('WritesWithheld');
      return object as T & KubeObject;
    }
    const { namespace, name, uid, resourceVersion } = object.metadata;
    const reference = { apiVersion: apiVersionOf(resource), kind: resource.kind, namespace, name, uid };
    const write = { ...options, verb, object: reference, resourceVersion, body: request.body };
    const send = (): Promise<T & KubeObject> => this.request(request);
    const written = await (guard ? guard.pass(write, this, send) : send());
    log.debug(change);
    metrics.count('ClusterWrites');
    return written;
  }
}
