import http, { type IncomingMessage } from 'node:http';
import https from 'node:https';
import type { Readable } from 'node:stream';
import { buffer, text } from 'node:stream/consumers';
import { setTimeout as sleep } from 'node:timers/promises';
import { messageOf } from '../../base/errors.ts';
import { HttpsAgent } from '../../base/proxy.ts';
import { VERSION } from '../../base/version.ts';
import { CircuitBreaker } from './circuit-breaker.ts';
import { ApiError, CredentialsError, type Status, TimeoutError, UnreachableError } from './errors.ts';
import { isProtobuf, openEnvelope, readStatus } from './protobuf-stream.ts';

export interface Credentials {
  readonly headers?: Readonly<Record<string, string>>;
  readonly cert?: string | Buffer | undefined;
  readonly key?: string | Buffer | undefined;
}

/** One request as it goes over the wire. */
export interface HttpRequest {
  readonly method: ApiRequest['method'];
  /** The path and the query. */
  readonly target: string;
  readonly accept: string;
  readonly contentType?: string | undefined;
  readonly body?: Buffer | undefined;
  readonly signal?: AbortSignal | undefined;
}

export type HttpResponse = Readable & Pick<IncomingMessage, 'statusCode' | 'statusMessage' | 'headers'>;

/** Resolves when the answer begins, and throws a `TimeoutError` if it does not begin in time. */
export type Transport = (request: HttpRequest, timeoutMs: number) => Promise<HttpResponse>;

export interface Endpoint {
  readonly server: string;
  readonly ca?: string | Buffer | undefined;
  readonly serverName?: string | undefined;
  readonly skipTlsVerify?: boolean | undefined;
  readonly proxyUrl?: string | undefined;
  /** Carries the requests, in place of a connection to `server`. */
  readonly transport?: Transport | undefined;
  readonly userAgent?: string | undefined;
  /** Called before each request, so it should cache. `rejected` says that the last ones got a 401. */
  credentials(rejected: boolean): Promise<Credentials>;
}

export interface ApiRequest {
  readonly method: 'GET' | 'POST' | 'PUT' | 'PATCH' | 'DELETE';
  readonly path: string;
  readonly query?: Readonly<Record<string, string | number | boolean | undefined>>;
  readonly accept?: string | undefined;
  readonly contentType?: string;
  readonly body?: unknown;
  readonly signal?: AbortSignal | undefined;
  /** How long the body may stay silent. A watch needs more than the default. */
  readonly idleMs?: number;
}

const DEFAULT_TIMEOUT_MS = 20_000;
const THROTTLE_RETRIES = 3;
/** A longer Retry-After is left to the caller, which can wait without holding a function. */
const MAX_THROTTLE_SECONDS = 10;
/** Kept-alive HTTP to one API server. */
export class Connection {
  readonly breaker: CircuitBreaker = new CircuitBreaker((signal) => this.serverVersion(signal));
  readonly #endpoint: Endpoint;
  readonly #url: URL;
  readonly #protocol: typeof http | typeof https;
  readonly #agent: http.Agent;
  readonly #timeoutMs: number;

  constructor(endpoint: Endpoint, timeoutMs = DEFAULT_TIMEOUT_MS) {
    const { ca, serverName, skipTlsVerify, proxyUrl } = endpoint;
    this.#endpoint = endpoint;
    this.#timeoutMs = timeoutMs;
    this.#url = new URL(endpoint.server);
    this.#protocol = this.#url.protocol === 'http:' ? http : https;
    const options: https.AgentOptions = {
      keepAlive: true,
      ca,
      // As in kubectl, the CA may be an intermediate.
      allowPartialTrustChain: !!ca,
      rejectUnauthorized: !skipTlsVerify,
      ...(serverName && { servername: serverName }),
      ...(proxyUrl && { proxyEnv: { HTTPS_PROXY: proxyUrl, HTTP_PROXY: proxyUrl } }),
    };
    this.#agent = this.#protocol === http ? new http.Agent(options) : new HttpsAgent(options);
  }

  /** Resolves to the body of a 2xx answer, which the caller must read, and throws for any other. */
  async open(request: ApiRequest): Promise<AsyncGenerator<Buffer>> {
    let rejected = false;
    for (let throttled = 0; ; ) {
      const response = await this.#exchange(onTheWire(request), await this.#credentials(rejected));
      const body = readBody(response, request.idleMs ?? this.#timeoutMs);
      const status = response.statusCode ?? 0;
      if (status >= 200 && status < 300) return body;

      const error = refusal(request, response, await buffer(body));
      const waitSeconds = error.retryAfterSeconds ?? 1;
      if (status === 401 && !rejected) rejected = true;
      else if (status === 429 && throttled++ < THROTTLE_RETRIES && waitSeconds <= MAX_THROTTLE_SECONDS) {
        await sleep(waitSeconds * 1000, undefined, { signal: request.signal });
      } else throw error;
    }
  }

  /** For the relay: one try, with any status, and with these headers beside the credentials. */
  async forward(
    request: HttpRequest,
    headers: Credentials['headers'],
  ): Promise<{ response: HttpResponse; body: AsyncGenerator<Buffer> }> {
    const own = await this.#credentials(false);
    const response = await this.#exchange(request, { ...own, headers: { ...own.headers, ...headers } });
    return { response, body: readBody(response, this.#timeoutMs) };
  }

  /** The same server, with sockets and a breaker of its own. */
  with(changes: Partial<Endpoint>): Connection {
    return new Connection({ ...this.#endpoint, ...changes }, this.#timeoutMs);
  }

  /** An API server answers this at once however busy it is, so it also serves as a probe. */
  async serverVersion(signal?: AbortSignal): Promise<string> {
    const body = await text(await this.open({ method: 'GET', path: '/version', signal }));
    return (JSON.parse(body) as { gitVersion: string }).gitVersion;
  }

  close(): void {
    this.#agent.destroy();
  }

  async #credentials(rejected: boolean): Promise<Credentials> {
    try {
      return await this.#endpoint.credentials(rejected);
    } catch (cause) {
      throw new CredentialsError(messageOf(cause), { cause });
    }
  }

  async #exchange(request: HttpRequest, credentials: Credentials): Promise<HttpResponse> {
    if (this.breaker.isOpen) {
      throw new UnreachableError(`${this.#url.origin} keeps timing out, so it is left alone for a moment`);
    }
    try {
      const response = await (this.#endpoint.transport?.(request, this.#timeoutMs) ?? this.#send(request, credentials));
      this.breaker.recordResponse();
      return response;
    } catch (error) {
      request.signal?.throwIfAborted();
      if (error instanceof TimeoutError) this.breaker.recordTimeout();
      throw new UnreachableError(`${this.#url.origin} is unreachable: ${messageOf(error)}`, { cause: error });
    }
  }

  #send(request: HttpRequest, credentials: Credentials): Promise<IncomingMessage> {
    const { body } = request;
    return new Promise((resolve, reject) => {
      const outgoing = this.#protocol.request(this.#url, {
        method: request.method,
        path: this.#url.pathname.replace(/\/$/, '') + request.target,
        agent: this.#agent,
        signal: request.signal,
        cert: credentials.cert,
        key: credentials.key,
        headers: {
          ...credentials.headers,
          'user-agent': `${this.#endpoint.userAgent ?? 'ashore'}/${VERSION}`,
          accept: request.accept,
          ...(body && { 'content-type': request.contentType ?? 'application/json', 'content-length': body.length }),
        },
      });
      const timer = setTimeout(() => {
        reject(timeoutError(this.#timeoutMs));
        outgoing.destroy();
      }, this.#timeoutMs);
      let answered = false;
      outgoing.on('response', (response) => {
        answered = true;
        clearTimeout(timer);
        resolve(response);
      });
      outgoing.on('error', (error: NodeJS.ErrnoException) => {
        clearTimeout(timer);
        // The server may have closed a kept-alive socket while the function was frozen.
        const wasStale = outgoing.reusedSocket && error.code === 'ECONNRESET' && request.method === 'GET';
        if (wasStale && !answered && performance.now() - startedAt < this.#timeoutMs / 2) {
          resolve(this.#send(request, credentials));
        } else reject(error);
      });
      const startedAt = performance.now();
      outgoing.end(body);
    });
  }
}

function onTheWire({
  method,
  path,
  query,
  accept = 'application/json',
  contentType,
  body,
  signal,
}: ApiRequest): HttpRequest {
  const bytes = body === undefined ? undefined : Buffer.from(JSON.stringify(body));
  return { method, target: path + queryString(query), accept, contentType, body: bytes, signal };
}

export const timeoutError = (ms: number): TimeoutError => new TimeoutError(`no answer for ${ms / 1000} s`);

/** The clock runs only while we wait for the server, so a slow reader is never mistaken for a silent peer. */
async function* readBody(response: HttpResponse, idleMs: number): AsyncGenerator<Buffer> {
  const arm = (): NodeJS.Timeout => setTimeout(() => response.destroy(timeoutError(idleMs)), idleMs);
  let timer = arm();
  try {
    for await (const chunk of response) {
      clearTimeout(timer);
      yield chunk;
      timer = arm();
    }
  } finally {
    clearTimeout(timer);
  }
}

function queryString(query: ApiRequest['query'] = {}): string {
  const given = Object.entries(query).filter(([, value]) => value !== undefined && value !== '');
  return given.length === 0
    ? ''
    : `?${new URLSearchParams(given.map(([name, value]): [string, string] => [name, String(value)]))}`;
}

function refusal({ method, path }: ApiRequest, response: HttpResponse, body: Buffer): ApiError {
  const status = response.statusCode ?? 0;
  const retryAfter = Number(response.headers['retry-after']);
  const { message: reason = response.statusMessage, metadata } = statusIn(body) ?? {};
  const message = `${method} ${path}: ${status} ${reason}`;
  return new ApiError(
    status,
    message.slice(0, 2000),
    retryAfter > 0 ? retryAfter : undefined,
    metadata?.continue || undefined,
  );
}

/** Only a Status is quoted: a proxy's error page may echo the request, credentials included. */
function statusIn(body: Buffer): Status | undefined {
  try {
    if (isProtobuf(body)) return readStatus(openEnvelope(body));
    const status = JSON.parse(body.toString());
    return status.kind === 'Status' ? status : undefined;
  } catch {
    return undefined;
  }
}
