import { execFileSync } from 'node:child_process';
import { hash } from 'node:crypto';
import { mkdirSync, writeFileSync } from 'node:fs';
import http from 'node:http';
import https from 'node:https';
import { dirname, join } from 'node:path';
import { gzipSync } from 'node:zlib';
import { ALPINE } from './advisories.ts';
import { freePort, listenOnLoopback, startProcess, tempDir } from './processes.ts';

export interface ImageContent {
  /** Alpine packages and their versions. */
  readonly packages?: Readonly<Record<string, string>>;
  /** `undefined` leaves out a file that every image has otherwise: etc/alpine-release or lib/apk/db/installed. */
  readonly files?: Readonly<Record<string, string | Buffer | undefined>>;
  readonly arch?: string;
  /** More fields of the platform, such as `variant` or `os`. */
  readonly platform?: object;
  readonly env?: readonly string[];
  readonly labels?: Readonly<Record<string, string>>;
}

export interface Image {
  readonly repository: string;
  readonly digest: string;
  /** As a pod's spec names it. */
  readonly tagged: string;
  /** As a runtime reports it. */
  readonly id: string;
}

const MEDIA = {
  index: 'application/vnd.oci.image.index.v1+json',
  manifest: 'application/vnd.oci.image.manifest.v1+json',
  config: 'application/vnd.oci.image.config.v1+json',
  layer: 'application/vnd.oci.image.layer.v1.tar+gzip',
};
const digestOf = (bytes: Buffer) => `sha256:${hash('sha256', bytes)}`;

function layerOf({ packages = {}, files = {} }: ImageContent): Buffer {
  const installed = Object.entries(packages).map(
    ([name, version]) => `P:${name}\nV:${version}\nA:noarch\no:${name}\n\n`,
  );
  const all = { 'etc/alpine-release': `${ALPINE}.0\n`, 'lib/apk/db/installed': installed.join(''), ...files };
  const cwd = tempDir();
  const present = Object.entries(all).filter(([, content]) => content !== undefined);
  for (const [path, content] of present) {
    mkdirSync(dirname(join(cwd, path)), { recursive: true });
    // Trivy reads a program only if it may be run.
    writeFileSync(join(cwd, path), content, { mode: 0o755 });
  }
  return tarOf(
    cwd,
    present.map(([path]) => path),
  );
}

const tarOf = (cwd: string, paths: string[]) =>
  execFileSync('tar', ['-cf', '-', ...paths], { cwd, maxBuffer: 2 ** 28 });

export type Registry = Awaited<ReturnType<typeof startRegistry>>;

/** crane's registry, behind a front that records requests and can demand a login, speak TLS or be switched off. */
export async function startRegistry({
  login,
  tls,
}: {
  login?: { username: string; password: string };
  tls?: { cert: string; key: string };
} = {}) {
  const backend = `127.0.0.1:${await freePort()}`;
  const crane = startProcess('crane', ['registry', 'serve', '--address', backend]);
  await crane.until(async () => (await fetch(`http://${backend}/v2/`)).ok);

  const state = { isUp: true, requests: [] as string[], authorizations: [] as (string | undefined)[] };
  function front(request, response) {
    state.requests.push(`${request.method} ${request.url}`);
    state.authorizations.push(request.headers.authorization);
    if (!state.isUp) return request.socket.destroy();
    if (login && request.headers.authorization !== `Basic ${btoa(`${login.username}:${login.password}`)}`) {
      response.writeHead(401, { 'www-authenticate': 'Basic realm="rig"', 'content-type': 'application/json' });
      return response.end(JSON.stringify({ errors: [{ code: 'UNAUTHORIZED', message: 'authentication required' }] }));
    }
    const { method, headers } = request;
    const onward = http.request(`http://${backend}${request.url}`, { method, headers }, (answer) =>
      answer.pipe(response.writeHead(answer.statusCode, answer.headers)),
    );
    request.pipe(onward.on('error', () => response.destroy()));
  }
  const host = `127.0.0.1:${await listenOnLoopback(tls ? https.createServer(tls, front) : http.createServer(front))}`;

  async function upload(method: string, path: string, mediaType: string, body: Buffer) {
    const response = await fetch(`http://${backend}/v2/${path}`, {
      method,
      body,
      headers: { 'content-type': mediaType },
    });
    if (!response.ok) throw new Error(`${path}: ${await response.text()}`);
    return { mediaType, size: body.length, digest: digestOf(body) };
  }
  const pushBlob = (name: string, mediaType: string, bytes: Buffer) =>
    upload('POST', `${name}/blobs/uploads/?digest=${digestOf(bytes)}`, mediaType, bytes);
  const pushManifest = (name: string, tag: string, manifest) =>
    upload(
      'PUT',
      `${name}/manifests/${tag}`,
      manifest.mediaType,
      Buffer.from(JSON.stringify({ schemaVersion: 2, ...manifest })),
    );
  const imageOf = (name: string, tag: string, digest: string): Image => ({
    repository: `${host}/${name}`,
    digest,
    tagged: `${host}/${name}:${tag}`,
    id: `${host}/${name}@${digest}`,
  });

  async function pushPlatform(name: string, tag: string, content: ImageContent) {
    const tar = layerOf(content);
    const platform = { os: 'linux', architecture: content.arch ?? 'amd64', ...content.platform };
    const config = {
      ...platform,
      config: { Labels: { name, ...content.labels }, Env: content.env },
      rootfs: { type: 'layers', diff_ids: [digestOf(tar)] },
    };
    const manifest = {
      mediaType: MEDIA.manifest,
      config: await pushBlob(name, MEDIA.config, Buffer.from(JSON.stringify(config))),
      layers: [await pushBlob(name, MEDIA.layer, gzipSync(tar))],
    };
    return { ...(await pushManifest(name, tag, manifest)), platform };
  }

  return Object.assign(state, {
    host,
    push: async (name: string, content: ImageContent, tag = '1.0') =>
      imageOf(name, tag, (await pushPlatform(name, tag, content)).digest),
    async pushIndex(name: string, contents: readonly ImageContent[], tag = '1.0') {
      const manifests = await Promise.all(contents.map((content, at) => pushPlatform(name, `${tag}-${at}`, content)));
      const { digest } = await pushManifest(name, tag, { mediaType: MEDIA.index, manifests });
      return { ...imageOf(name, tag, digest), children: manifests.map((child) => imageOf(name, tag, child.digest)) };
    },
    /** Publishes the database in a Trivy cache folder, and returns a value for TRIVY_DB_REPOSITORY. */
    async pushDatabase(cacheDir: string, name = 'trivy-db') {
      const archive = tarOf(join(cacheDir, 'db'), ['trivy.db', 'metadata.json']);
      const layer = await pushBlob(name, 'application/vnd.aquasec.trivy.db.layer.v1.tar+gzip', gzipSync(archive));
      const layers = [{ ...layer, annotations: { 'org.opencontainers.image.title': 'db.tar.gz' } }];
      await pushManifest(name, '2', {
        mediaType: MEDIA.manifest,
        config: await pushBlob(name, MEDIA.config, Buffer.from('{}')),
        layers,
      });
      return `${host}/${name}:2`;
    },
    /** How often the archive of a database was fetched. */
    databaseDownloads: (name = 'trivy-db') =>
      state.requests.filter((line) => line.startsWith(`GET /v2/${name}/blobs/`)).length,
    /** How often this image's manifest was fetched. */
    pulls: ({ digest }: Pick<Image, 'digest'>) =>
      state.requests.filter((line) => line.startsWith('GET') && line.endsWith(`/manifests/${digest}`)).length,
  });
}
