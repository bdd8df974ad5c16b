import { TerminalError } from '../../base/errors.ts';
import type { Connection } from '../kube/connection.ts';
import type { FleetSettings } from './settings.ts';

/** An absent cluster or feature means every one, including those that are added later. */
export interface Scope {
  readonly cluster?: string | undefined;
  /** A section key of config.yaml. */
  readonly feature?: string | undefined;
}

export interface Pause extends Scope {
  readonly since?: string | undefined;
  readonly by?: string | undefined;
  readonly reason?: string | undefined;
  /** The place of a record that cannot be read. It pauses what its name covers, and `reason` says how to mend it. */
  readonly damaged?: string | undefined;
}

export interface MemberCluster {
  readonly name: string;
  /** Whether this cluster's own Rego may run in our functions. */
  readonly allowsCustomPolicies: boolean;
  /** Whether a message with this SQS `SenderId` may speak for the cluster. */
  acceptsSender(senderId: string): boolean | Promise<boolean>;
  /** The connection that the named function uses. Each may have an identity of its own. */
  connect(functionName: string): Connection;
  /** Present when it is reached through a relay. Throws unless that answers this function. */
  readonly pingRelay?: ((functionName: string) => Promise<void>) | undefined;
}

/** The clusters, and whatever spans them or grants power. None of it can be changed from inside a cluster. */
export interface Fleet {
  names(): Promise<readonly string[]>;
  member(name: string): Promise<MemberCluster | undefined>;
  settings(): Promise<FleetSettings>;
  /** Added by `withPauses`. */
  pauses?(): Promise<readonly Pause[]>;
}

export async function requireMember(fleet: Fleet, name: string): Promise<MemberCluster> {
  const member = await fleet.member(name);
  if (!member) throw new TerminalError('UnknownCluster', `the fleet has no cluster named "${name}"`);
  return member;
}
