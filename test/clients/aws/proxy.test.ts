import { hash } from 'node:crypto';
import { mkdirSync, writeFileSync } from 'node:fs';
import http from 'node:http';
import https from 'node:https';
import { join } from 'node:path';
import { buffer } from 'node:stream/consumers';
import { beforeAll, beforeEach, describe, expect, it } from 'vitest';
import { startEmbeddedSqs } from '../../../lib/apps/host/embedded-sqs.ts';
import { httpsProxyEnv } from '../../../lib/base/proxy.ts';
import { Connection } from '../../../lib/clients/kube/connection.ts';
import { only, spawnAshore, tempFile } from '../../rig/ashore.ts';
import { loopbackCertificate } from '../../rig/certificate.ts';
import { startCluster } from '../../rig/cluster.ts';
import { runningPod } from '../../rig/objects.ts';
import { freePort, listenOnLoopback, onStop, output, tempDir } from '../../rig/processes.ts';
import { takeAll } from '../../rig/sqs-proxy.ts';
import { startTunnel } from '../../rig/tunnel.ts';

const Expiration = '2100-01-01T00:00:00Z';
const WEB_IDENTITY = `<AssumeRoleWithWebIdentityResponse><AssumeRoleWithWebIdentityResult><Credentials>
<AccessKeyId>irsa</AccessKeyId><SecretAccessKey>test</SecretAccessKey><SessionToken>test</SessionToken>
<Expiration>${Expiration}</Expiration></Credentials></AssumeRoleWithWebIdentityResult></AssumeRoleWithWebIdentityResponse>`;
const NO_KEYS = { AWS_ACCESS_KEY_ID: '', AWS_SECRET_ACCESS_KEY: '' };

let cluster, sqs, tunnel, tls, hosts;
/** The access keys that signed the requests to SQS and S3. */
const callers = new Set();

async function serve(handle) {
  return `localhost:${await listenOnLoopback(https.createServer(tls, handle))}`;
}

beforeAll(async () => {
  [cluster, sqs, tunnel, tls] = await Promise.all([
    startCluster(),
    startEmbeddedSqs(),
    startTunnel(),
    loopbackCertificate(),
  ]);
  onStop(sqs.stop);
  const record = ({ headers }) => callers.add(/Credential=([^/]+)/.exec(headers.authorization)[1]);
  const roleCredentials = {
    accessKeyId: 'sso',
    secretAccessKey: 'test',
    sessionToken: 'test',
    expiration: Date.parse(Expiration),
  };
  hosts = {
    sts: await serve((_, response) => response.end(WEB_IDENTITY)),
    sso: await serve((_, response) => response.end(JSON.stringify({ roleCredentials }))),
    s3: await serve(async (request, response) => {
      record(request);
      await buffer(request);
      response.end();
    }),
    sqs: await serve((request, response) => {
      record(request);
      const { method, headers } = request;
      request.pipe(
        http.request(sqs.endpoint, { method, headers }, (answer) =>
          answer.pipe(response.writeHead(answer.statusCode, answer.headers)),
        ),
      );
    }),
  };
  await cluster.configure(only({ scans: {} }));
  await cluster.apply(runningPod('shop', 'api', { app: { tagged: 'app:1', id: `app@sha256:${'a'.repeat(64)}` } }));
});

beforeEach(() => {
  tunnel.targets.length = 0;
  callers.clear();
});

const behindProxy = () => ({
  HTTPS_PROXY: tunnel.url,
  HTTP_PROXY: tunnel.url,
  NODE_EXTRA_CA_CERTS: tls.certFile,
  ...Object.fromEntries(
    Object.entries(hosts).map(([name, host]) => [`AWS_ENDPOINT_URL_${name.toUpperCase()}`, `https://${host}`]),
  ),
});

describe('the forwarder in a pod', () => {
  async function forward(env, awaited?) {
    const dir = tempDir();
    writeFileSync(join(dir, 'ca.crt'), cluster.ca);
    writeFileSync(join(dir, 'token'), cluster.token);
    const inPod = {
      KUBECONFIG: '',
      KUBERNETES_SERVICE_HOST: '127.0.0.1',
      KUBERNETES_SERVICE_PORT: new URL(cluster.server).port,
    };
    const prefix = sqs.urlPrefix.replace(sqs.endpoint, `https://${hosts.sqs}`);
    const flags = [`--queue-url-prefix=${prefix}`, `--service-account-dir=${dir}`, `--port=${await freePort()}`];
    return spawnAshore(
      ['forward', '--cluster=east', '--address=127.0.0.1', ...flags],
      {
        ...inPod,
        ...behindProxy(),
        ...env,
      },
      awaited,
    );
  }

  async function deliver(env) {
    const running = await forward(env);
    await running.until(() => sqs.depth('reconcile-scans.fifo'));
    await running.stop();
    expect((await takeAll(sqs, 'reconcile-scans.fifo'))[0].Body).toContain('"name":"api"');
    return { callers: [...callers], proxied: [...new Set(tunnel.targets)] };
  }

  it('reaches STS and SQS through the proxy, and the API server directly', async () => {
    const irsa = {
      AWS_ROLE_ARN: 'arn:aws:iam::123456789012:role/sender',
      AWS_WEB_IDENTITY_TOKEN_FILE: tempFile('token', 'test'),
    };
    expect(await deliver({ ...NO_KEYS, ...irsa })).toEqual({ callers: ['irsa'], proxied: [hosts.sts, hosts.sqs] });
  });

  it("reaches Pod Identity's agent directly", async () => {
    const credentials = { AccessKeyId: 'pod', SecretAccessKey: 'test', Token: 'test', Expiration };
    const port = await listenOnLoopback(http.createServer((_, response) => response.end(JSON.stringify(credentials))));
    const agent = { AWS_CONTAINER_CREDENTIALS_FULL_URI: `http://127.0.0.1:${port}/v1/credentials` };
    expect(await deliver({ ...NO_KEYS, ...agent })).toEqual({ callers: ['pod'], proxied: [hosts.sqs] });
  });

  it('goes past the proxy for a host in NO_PROXY', async () => {
    expect(await deliver({ NO_PROXY: '10.0.0.0/8, localhost' })).toEqual({ callers: ['test'], proxied: [] });
  });

  it("says that the proxy refused, without the proxy's password", async () => {
    const running = await forward({ HTTPS_PROXY: `robot:hunter2@${tunnel.host}` }, '407 Proxy Authentication Required');
    await running.stop();
    expect(running.output()).toContain(tunnel.host);
    expect(running.output()).not.toContain('hunter2');
  });
});

it('signs in with SSO and sends a large upload through the proxy', async () => {
  const [HOME, startUrl] = [tempDir(), 'https://sso.example/start'];
  mkdirSync(join(HOME, '.aws/sso/cache'), { recursive: true });
  writeFileSync(
    join(HOME, `.aws/sso/cache/${hash('sha1', startUrl)}.json`),
    JSON.stringify({ accessToken: 'test', expiresAt: Expiration }),
  );
  const profile = `[default]\nsso_start_url = ${startUrl}\nsso_region = us-east-1\nsso_account_id = 123456789012\nsso_role_name = admin\n`;
  const script = `
    import { PutObjectCommand, S3Client } from '@aws-sdk/client-s3';
    import { awsConfig } from './lib/clients/aws/config.ts';
    const s3 = new S3Client(awsConfig({ forcePathStyle: true }));
    await s3.send(new PutObjectCommand({ Bucket: 'store', Key: 'sbom', Body: Buffer.alloc(3 * 2 ** 20) }));`;
  const env = { ...process.env, ...behindProxy(), ...NO_KEYS, HOME, AWS_CONFIG_FILE: tempFile('config', profile) };
  await output(process.execPath, ['--input-type=module', '--eval', script], { env });

  expect([[...callers], tunnel.targets]).toEqual([['sso'], [hosts.sso, hosts.s3]]);
});

it("reaches a cluster through its own proxy, and keeps that proxy's password out of errors", async () => {
  const credentials = async () => ({ headers: { authorization: `Bearer ${cluster.token}` } });
  const through = (proxyUrl) => {
    const connection = new Connection({ server: cluster.server, ca: cluster.ca, proxyUrl, credentials });
    return connection.serverVersion().finally(() => connection.close());
  };
  expect(await through(tunnel.url)).toMatch(/^v1\./);
  expect(tunnel.targets).toEqual([new URL(cluster.server).host]);
  await expect(through(`http://robot:hunter2@${tunnel.host}`)).rejects.toThrow(
    `via http://${tunnel.host}: HTTP/1.1 407`,
  );
});

describe('the variables', () => {
  it.each([
    [{ HTTP_PROXY: 'http://proxy.example' }, undefined],
    [{ HTTPS_PROXY: '' }, undefined],
    [{ HTTPS_PROXY: 'proxy.example:3128' }, { HTTPS_PROXY: 'http://proxy.example:3128/', NO_PROXY: '' }],
    [
      { https_proxy: ' HTTP://Proxy.example\r\n', no_proxy: '*' },
      { HTTPS_PROXY: 'http://proxy.example/', NO_PROXY: '*' },
    ],
    [
      { HTTPS_PROXY: 'https://proxy.example', NO_PROXY: 'amazonaws.com, .svc,\n' },
      { HTTPS_PROXY: 'https://proxy.example/', NO_PROXY: 'amazonaws.com,.amazonaws.com,.svc' },
    ],
  ])('reads %j', (env, wanted) => expect(httpsProxyEnv(env)).toEqual(wanted));

  it('refuses what is no URL, and does not quote it', () => {
    expect(() => httpsProxyEnv({ HTTPS_PROXY: 'http://robot:hunter#2@proxy.example' })).toThrow(
      /^HTTPS_PROXY is not a URL(?!.*hunter)/,
    );
  });
});
