// What the stack, the chart and `ashore cluster` must agree on.

export const logicalId = (name: string): string =>
  name.replace(/(?:^|-)(.)/g, (_, letter: string) => letter.toUpperCase());

/** The stack output that holds a function's role. */
export const roleOutput = (functionName: string): string => `${logicalId(functionName)}RoleArn`;

/**
 * Functions may assume only roles whose names have these prefixes. That keeps them from assuming, say, an
 * administrator's role that trusts the account.
 */
export const ACCESS_ROLE_PREFIX = 'ashore-access';
export const ECR_ROLE_PREFIX = 'ashore-ecr';

/** The chart binds a function's rules to the user and to the group of this name. */
export const kubernetesIdentity = (functionName: string): string => `ashore:${functionName}`;

export const NAMESPACE = 'ashore-system';
export const RELEASE = 'ashore';
/** The name of the forwarder's Deployment and service account. */
export const FORWARDER = 'ashore-forwarder';
export const tokenSecret = (functionName: string): string => `ashore-${functionName}-token`;
/** The name of the relay's Deployment, service account and Secret. */
export const RELAY = 'ashore-relay';
