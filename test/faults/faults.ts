import { buffer } from 'node:stream/consumers';
import { refuse } from '../rig/proxy.ts';
import { callOf } from './functions.ts';
import type { Run } from './run.ts';
import { CALLER } from './stage.ts';
import { FOREIGN_NOTE, idOf, withoutTimes } from './state.ts';

/** Each of these strikes a request or message only once, so the work gets through while the fault is still on. */
export type Fault = (run: Run) => unknown;

/** True for each text once. */
function firsts(run: Run) {
  const seen = new Set<string>();
  return (text: string) => !seen.has(text) && seen.add(text) && ++run.hits > 0;
}

/** The same for a write and its repetition. */
const essence = ({ method, path, body }) =>
  `${method} ${path} ${withoutTimes(JSON.stringify(body)).replace(/"\d+"|"[\w+/=]{200,}"/g, '')}`;

const isWatch = ({ url }) => url.includes('watch=true');
const isForwarder = ({ headers }) => headers[CALLER] === 'forwarder';
const callId = ({ headers, method, url }) => `${headers[CALLER]} ${method} ${url.replace(/continue=[^&]*/, '')}`;

/** Every write is the last act of an invocation. What a status says must be true at that very moment. */
export const killAfterEachWrite: Fault = (run) => {
  const { stage } = run;
  const isNew = firsts(run);
  stage.functions.meddling.write = async (request, send, call) => {
    call.isKilled = isNew(essence(request));
    const answer = await send();
    if (request.path.endsWith('/status') && run.isInStep) {
      const [id, state] = [idOf(JSON.parse(answer)), await stage.state()];
      const lies = stage.worlds.flatMap((world) => world.lies(state));
      run.complaints.push(...lies.filter(Boolean).filter((lie) => lie.startsWith(`${id} `)));
    }
    if (call.isKilled) throw new Error('killed');
    return answer;
  };
};

export const loseEachAnswer: Fault = (run) => {
  const isNew = firsts(run);
  run.stage.proxy.fault = (request, response, forward) =>
    request.method !== 'GET' && isNew(callId(request))
      ? forward((answer) => answer.resume().on('end', () => response.destroy()))
      : forward();
};

/** Every batch goes to two workers at once, one of which gets it backwards, and comes again a round later. */
export const duplicateMessages: Fault = (run) => {
  const { functions } = run.stage;
  const isNew = firsts(run);
  functions.meddling.deliver = (calls) =>
    calls.flatMap((call) => {
      const fresh = call.records.filter(({ body }) => JSON.parse(body).attempt === 0 && isNew(call.name + body));
      functions.redeliver(call.name, fresh.toReversed());
      return fresh.length > 0 ? [call, callOf({ ...call, records: fresh.toReversed() })] : call;
    });
};

/** A key's first invocation has a few milliseconds beyond the five seconds that a function keeps for re-sending. */
export const runOutOfTime: Fault = (run) => {
  const isNew = firsts(run);
  run.stage.functions.meddling.deliver = (calls) =>
    calls.map((call) => {
      const isFirst = call.records.some(({ body }) => JSON.parse(body).attempt === 0 && isNew(call.name + body));
      return isFirst ? { ...call, timeoutSeconds: 5 + ((run.hits * 37) % 150) / 1000 } : call;
    });
};

const FAILURES = [
  (response) => refuse(response, 500),
  (response) => refuse(response, 429, { 'retry-after': '30' }),
  (response) => response.destroy(),
  (response) => refuse(response, 503),
];

/** Each of the functions' requests fails once. A list breaks off in its middle. */
export const failEachRequest: Fault = (run) => {
  const isNew = firsts(run);
  run.stage.proxy.fault = (request, response, forward) => {
    if (isForwarder(request) || !isNew(callId(request))) return forward();
    if (!request.url.includes('limit=')) return FAILURES[run.hits % FAILURES.length](response);
    return forward(async (answer) => {
      const body = await buffer(answer).catch(() => Buffer.alloc(0));
      response.writeHead(200).end(body.subarray(0, body.length / 2));
    });
  };
};

const TOO_LARGE = { kind: 'Status', code: 504, message: 'Timeout: Too large resource version: 9, current: 1' };
const WATCH_FAILURES = [
  (response) => refuse(response, 410),
  (response) => response.writeHead(504).end(JSON.stringify(TOO_LARGE)),
  (response) => response.end(),
];

/** Each watch is reset. When it comes back its version has expired or is ahead of the server's, or it ends at once. */
export const breakWatches: Fault = (run) => {
  const { proxy } = run.stage;
  const isNew = firsts(run);
  proxy.fault = (request, response, forward) =>
    isWatch(request) && isNew(request.url.replace(/(resourceVersion|timeoutSeconds)=\d+/g, ''))
      ? WATCH_FAILURES[run.hits % WATCH_FAILURES.length](response)
      : forward();
  proxy.cut(/watch=true/);
};

/** SQS refuses each message once inside a 200, and some of its answers are lost. The listener fails once too. */
export const flakyQueues: Fault = (run) => {
  const { sqsProxy, listener } = run.stage;
  const isNew = firsts(run);
  sqsProxy.refuses = ({ MessageDeduplicationId }) => MessageDeduplicationId && isNew(MessageDeduplicationId);
  sqsProxy.answersToLose = 2;
  listener.answer = (path) => (isNew(path) ? 503 : 200);
};

/** Somebody annotates each object between our read and our write. Returns the UIDs of those that have the note. */
export function foreignWriter(run: Run) {
  const { cluster, functions } = run.stage;
  const isNew = firsts(run);
  const noted = new Set<string>();
  functions.meddling.write = async ({ method, path }, send) => {
    if (method !== 'POST' && isNew(path)) {
      const body = { metadata: { annotations: { [FOREIGN_NOTE]: `note ${run.hits}` } } };
      const patch = { method: 'PATCH', contentType: 'application/merge-patch+json', body };
      await cluster.admin
        .open({ ...patch, path: path.replace(/\/status$/, '') })
        .then(async (answer) => noted.add(JSON.parse(await buffer(answer)).metadata.uid))
        .catch((error) => error.status === 404 || Promise.reject(error));
    }
    return send();
  };
  return noted;
}
