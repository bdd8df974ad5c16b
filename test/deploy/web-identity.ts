import { createPublicKey, verify } from 'node:crypto';
import { createServer } from 'node:http';
import { text } from 'node:stream/consumers';
import { listenOnLoopback } from '../rig/processes.ts';

const decode = (part: string) => JSON.parse(Buffer.from(part, 'base64url').toString());

/**
 * A front for moto's STS, which takes any token. This one holds a token against the issuer's keys and the role's trust
 * statement, and records its subject.
 */
export async function startWebIdentity(motoEndpoint: string, { keys }, trustFor: (roleArn: string) => Promise<object>) {
  const subjects = new Set<string>();
  async function accepts({ WebIdentityToken, RoleArn }) {
    const [header, payload, signature] = WebIdentityToken.split('.');
    const key = createPublicKey({ format: 'jwk', key: keys.find(({ kid }) => kid === decode(header).kid) });
    const signed = [Buffer.from(`${header}.${payload}`), { key, dsaEncoding: 'ieee-p1363' }];
    const { iss, aud, sub } = decode(payload);
    const provider = iss.replace('https://', '');
    const { Principal, Condition } = await trustFor(RoleArn);
    const isTrusted =
      verify('sha256', ...signed, Buffer.from(signature, 'base64url')) &&
      Principal.Federated.endsWith(`:oidc-provider/${provider}`) &&
      aud.includes(Condition.StringEquals[`${provider}:aud`]) &&
      Condition.StringEquals[`${provider}:sub`].includes(sub);
    if (isTrusted) subjects.add(sub);
    return isTrusted;
  }

  const server = createServer(async (request, response) => {
    const body = new URLSearchParams(await text(request));
    if (!(await accepts(Object.fromEntries(body)))) return response.writeHead(403).end();
    const answer = await fetch(motoEndpoint, { method: 'POST', body });
    response.writeHead(answer.status).end(await answer.text());
  });
  return { subjects, endpoint: `http://127.0.0.1:${await listenOnLoopback(server)}` };
}
