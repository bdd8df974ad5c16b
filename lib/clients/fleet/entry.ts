import * as z from 'zod';

/** A DNS label's rules, with dots. It ends up in a parameter's path, an IAM name and a pod's arguments. */
export const CLUSTER_NAME = /^[a-z0-9]([a-z0-9.-]{0,61}[a-z0-9])?$/;

export const EKS_ARN = /^arn:([a-z-]+):eks:([a-z0-9-]+):(\d{12}):cluster\/([\w-]+)$/;

/** One cluster in the registry. Unknown fields are ignored, so that a newer command line can add some. */
export const entrySchema = z.object({
  version: z.literal(1),
  server: z.url({ protocol: /^https$/ }),
  /** PEM. Absent for a publicly trusted certificate. */
  ca: z.string().optional(),
  serverName: z.string().optional(),
  proxyUrl: z.url({ protocol: /^https?$/ }).optional(),
  /** Without this or `relay`, each function has a parameter with its credentials. */
  eks: z.object({ arn: z.string().regex(EKS_ARN), roleArn: z.string().optional() }).optional(),
  /** The unique id of the IAM role, or user, that the cluster sends under. */
  senderRoleId: z.string().min(1),
  /** Those that it sent under before. Their messages may still be in a queue. IAM never gives an id out again. */
  formerSenderIds: z.array(z.string()).optional(),
  /** The functions reach it through its relay, which has the private half of this key. */
  relay: z.object({ publicKey: z.string().regex(/^[\w-]{43}$/) }).optional(),
  /** The service accounts that `cluster add` gave an EKS Pod Identity, for `cluster remove` to take back. */
  podIdentities: z.array(z.object({ namespace: z.string(), serviceAccount: z.string() })).optional(),
  /** What the first `cluster add` put beneath the user's own settings. Later ones put the same beneath a values file. */
  startingSettings: z.record(z.string(), z.record(z.string(), z.union([z.string(), z.array(z.string())]))).optional(),
  allowCustomPolicies: z.boolean().default(false),
});

export const credentialsSchema = z.union([
  z.object({ token: z.string() }),
  z.object({ cert: z.string(), key: z.string() }),
]);

export type Entry = z.output<typeof entrySchema>;
export type StoredCredentials = z.output<typeof credentialsSchema>;

export interface EksCluster {
  readonly partition: string;
  readonly region: string;
  readonly account: string;
  readonly name: string;
}

export function parseEksArn(arn: string): EksCluster {
  const [, partition = '', region = '', account = '', name = ''] = EKS_ARN.exec(arn) ?? [];
  return { partition, region, account, name };
}

export const isSenderOf = ({ senderRoleId, formerSenderIds = [] }: Entry, id: string): boolean =>
  id === senderRoleId || formerSenderIds.includes(id);
