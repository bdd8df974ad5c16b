import { readFile } from 'node:fs/promises';
import { dirname, resolve } from 'node:path';
import * as z from 'zod';
import { readDocument } from '../../../base/document.ts';
import { isMissingFile, messageOf } from '../../../base/errors.ts';
import { choice } from '../../../base/schema.ts';
import { CLUSTER_NAME, EKS_ARN } from '../../../clients/fleet/entry.ts';
import { ACCESS_ROLE_PREFIX } from '../../../clients/fleet/names.ts';

const MAX_CLUSTERS = 1000;
const text = z.string('expected text; put it in quotes').trim().min(1);

export const clusterName: z.ZodString = text.regex(
  CLUSTER_NAME,
  'expected up to 63 lower-case letters, digits, "-" and "."',
);

const fields = z.strictObject({
  name: clusterName,
  context: text.optional(),
  eks: text
    .refine((value) => EKS_ARN.test(value) || /^[\w-]+$/.test(value), "expected an EKS cluster's name or ARN")
    .optional(),
  awsProfile: text.optional(),
  accessRole: text
    .regex(
      new RegExp(`^arn:[a-z-]+:iam::\\d{12}:role/${ACCESS_ROLE_PREFIX}[\\w+=,.@-]*$`),
      `expected the ARN of a role whose name starts with ${ACCESS_ROLE_PREFIX}, since the functions may assume no other`,
    )
    .optional(),
  sender: choice(['irsa', 'pod-identity', 'oidc', 'keys']).optional(),
  connect: choice(['direct', 'relay']).optional(),
  clientCertificates: text.optional(),
  server: z.url({ protocol: /^https$/, error: 'expected an https:// URL' }).optional(),
  proxy: z.url({ protocol: /^https?$/, error: 'expected an http:// or https:// URL' }).optional(),
  allowCustomPolicies: z.boolean('expected true or false').optional(),
  image: text.optional(),
  values: text.optional(),
});

/** How one cluster should be joined. */
export type JoinRequest = z.output<typeof fields>;

const fleetFile = z.strictObject({
  defaults: fields.omit({ name: true, context: true, eks: true, server: true }).nullish(),
  clusters: z
    .array(fields, 'expected a list of clusters')
    .min(1)
    .max(MAX_CLUSTERS, `expected at most ${MAX_CLUSTERS}; split the file`),
});

function coherent(request: JoinRequest): JoinRequest {
  const { name, eks, accessRole, sender = 'keys', clientCertificates } = request;
  const [direct] =
    request.connect === 'relay'
      ? (['accessRole', 'clientCertificates', 'server', 'proxy'] as const).filter((key) => request[key])
      : [];
  const problem =
    (direct && `${direct} is for direct access, and not for a relay`) ||
    (eks
      ? clientCertificates && 'clientCertificates is for clusters outside EKS'
      : (accessRole && 'accessRole needs eks') || (!['keys', 'oidc'].includes(sender) && `sender ${sender} needs eks`));
  if (problem) throw new Error(`${name}: ${problem}`);
  return request;
}

export async function readUserFile<T>(file: string, schema: z.ZodType<T>): Promise<T> {
  try {
    return readDocument(await readFile(file, 'utf8'), schema);
  } catch (cause) {
    throw new Error(`${file}: ${isMissingFile(cause) ? 'there is no such file' : messageOf(cause)}`, { cause });
  }
}

export function requestFromFlags(flags: object): JoinRequest {
  return coherent(readDocument(JSON.stringify(flags), fields));
}

/** Paths in the file are relative to it. */
export async function readFleetFile(file: string): Promise<JoinRequest[]> {
  const { defaults, clusters } = await readUserFile(file, fleetFile);
  const beside = (path: string | undefined): string | undefined => path && resolve(dirname(file), path);
  for (const [name, same] of Map.groupBy(clusters, (cluster) => cluster.name)) {
    if (same.length > 1) throw new Error(`${file}: ${name} is listed twice`);
  }
  return clusters
    .map((cluster) => coherent({ ...defaults, ...cluster }))
    .map((each) => ({ ...each, values: beside(each.values), clientCertificates: beside(each.clientCertificates) }));
}
