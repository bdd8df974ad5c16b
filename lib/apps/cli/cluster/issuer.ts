// Whether STS can check a cluster's service-account tokens. It can if the issuer publishes its keys on the internet.

import { once } from 'node:events';
import type { IncomingMessage } from 'node:http';
import https from 'node:https';
import { json } from 'node:stream/consumers';
import * as z from 'zod';
import { messageOf } from '../../../base/errors.ts';
import { HttpsAgent, httpsProxyEnv } from '../../../base/proxy.ts';
import { checked } from '../../../base/schema.ts';
import { readAtMost } from '../../../base/streams.ts';
import { Connection } from '../../../clients/kube/connection.ts';
import { hasStatus, UnreachableError } from '../../../clients/kube/errors.ts';
import type { Admin } from './admin.ts';

const DISCOVERY = '/.well-known/openid-configuration';
const TIMEOUT_MS = 10_000;
const MAX_BYTES = 2 ** 20;
const PRIVATE_NAME =
  /^[^.]*$|\.(svc|local|internal|lan|home\.arpa)\.?$|^(10|192\.168|172\.(1[6-9]|2\d|3[01])|169\.254)\.[\d.]+$/;

const discoverySchema = z.object({ issuer: z.string(), jwks_uri: z.string() });
const keysSchema = z.object({ keys: z.array(z.object({ kid: z.string() })) });

/** What the URL alone shows. Such an address is never asked. */
export function whyPrivate(url: string): string | undefined {
  const { protocol, hostname = '' } = URL.parse(url) ?? {};
  if (protocol !== 'https:') return 'is no https URL';
  return PRIVATE_NAME.test(hostname) ? 'is not on the internet' : undefined;
}

async function readPublic<T>(url: string, schema: z.ZodType<T>): Promise<T> {
  const why = whyPrivate(url);
  if (why) throw new Error(`${url} ${why}`);
  try {
    const agent = new HttpsAgent({ proxyEnv: httpsProxyEnv(process.env) });
    const request = https.get(url, { agent, signal: AbortSignal.timeout(TIMEOUT_MS) });
    const [response] = (await once(
      request.on('error', () => undefined),
      'response',
    )) as [IncomingMessage];
    const body = await readAtMost(response, MAX_BYTES, 'it is too large');
    if (response.statusCode !== 200) throw new Error(`status ${response.statusCode}`);
    return checked(JSON.parse(body.toString()), schema);
  } catch (cause) {
    throw new Error(`${url} cannot be read without a login: ${messageOf(cause)}`, { cause });
  }
}

/** The cluster's issuer. Throws, with what to do, unless that publishes this cluster's keys. */
export async function publicIssuer({ endpoint }: Admin): Promise<string> {
  const connection = new Connection(endpoint);
  const own = async <T>(path: string, schema: z.ZodType<T>): Promise<T> =>
    checked(await json(await connection.open({ method: 'GET', path, accept: '*/*' })), schema);
  try {
    const [{ issuer }, { keys }] = await Promise.all([
      own(DISCOVERY, discoverySchema),
      own('/openid/v1/jwks', keysSchema),
    ]);
    const published = await readPublic(issuer.replace(/\/$/, '') + DISCOVERY, discoverySchema);
    if (published.issuer !== issuer) throw new Error(`${issuer} calls itself ${published.issuer}`);
    const known = (await readPublic(published.jwks_uri, keysSchema)).keys.map(({ kid }) => kid);
    if (!keys.some(({ kid }) => known.includes(kid)))
      throw new Error(`${published.jwks_uri} has none of this cluster's keys`);
    return issuer;
  } catch (cause) {
    if (cause instanceof UnreachableError || hasStatus(cause, 401, 403)) throw cause;
    throw new Error(
      `--sender oidc needs a service-account issuer that AWS can read, and ${messageOf(cause)}. On AKS, turn it on with \`az aks update --enable-oidc-issuer\`. On a cluster of your own, publish ${DISCOVERY} and /openid/v1/jwks at a public https address, and give the API server that address as its first --service-account-issuer. Or use --sender keys`,
      { cause },
    );
  } finally {
    connection.close();
  }
}
