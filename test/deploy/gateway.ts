import { createServer } from 'node:http';
import { buffer } from 'node:stream/consumers';
import { listenOnLoopback } from '../rig/processes.ts';
import { ACCOUNT, type Permission, permits } from './template.ts';

export interface Call extends Permission {
  readonly caller: string;
  readonly isAllowed: boolean;
}

const OBJECT_ACTIONS = { GET: 'GetObject', PUT: 'PutObject', DELETE: 'DeleteObject' };
const SSM_PAGE = 10;

function describe(service: string, operation: string, input, url: URL, method: string): Permission {
  const action = `${service}:${operation.replace(/Batch$/, '')}`;
  const arn = (name: string) => `arn:aws:${service}:us-east-1:${ACCOUNT}:${name}`;
  if (service === 'sqs') {
    const queue = input.QueueName ?? input.QueueUrl?.split('/').at(-1);
    return { action, resource: arn(queue ? `ashore-test-${queue}` : '*') };
  }
  if (service === 'ssm') return { action, resource: arn(`parameter${input.Name ?? input.Path}`) };
  if (service === 'sts')
    return { action: `sts:${input.Action}`, resource: input.RoleArn, session: input.RoleSessionName };
  if (service !== 's3') return { action, resource: '*' };
  const resource = `arn:aws:s3:::${decodeURIComponent(url.pathname.slice(1))}`.replace(/\/$/, '');
  return { action: `s3:${url.searchParams.has('list-type') ? 'ListBucket' : OBJECT_ACTIONS[method]}`, resource };
}

function ssm(
  parameters: Map<string, string>,
  operation: string,
  { Name, Value, Path, Recursive, NextToken = 0 },
): [number, object] {
  if (operation === 'PutParameter') return [200, { Version: parameters.set(Name, Value).size }];
  if (operation === 'GetParametersByPath') {
    const all = [...parameters]
      .filter(([name]) => name.startsWith(`${Path}/`) && (Recursive || !name.slice(Path.length + 1).includes('/')))
      .map(([Name, Value]) => ({ Name, Value }));
    const end = Number(NextToken) + SSM_PAGE;
    return [200, { Parameters: all.slice(end - SSM_PAGE, end), NextToken: end < all.length ? `${end}` : undefined }];
  }
  if (!parameters.has(Name)) return [400, { __type: 'ParameterNotFound' }];
  if (operation === 'DeleteParameter') parameters.delete(Name);
  return [200, { Parameter: { Name, Value: parameters.get(Name) } }];
}

function assumedRole(session: string) {
  const keys = `<AccessKeyId>as-${session}</AccessKeyId><SecretAccessKey>test</SecretAccessKey>`;
  const rest = '<SessionToken>a+b/c=</SessionToken><Expiration>2100-01-01T00:00:00Z</Expiration>';
  return `<AssumeRoleResponse><AssumeRoleResult><Credentials>${keys}${rest}</Credentials></AssumeRoleResult></AssumeRoleResponse>`;
}

/**
 * A front for AWS on loopback. It knows a caller by its access key, records each call and holds it against the caller's
 * permissions. SQS and S3 go on to `backend`; Parameter Store, STS and ECR, which that lacks, are answered here.
 */
export async function startGateway(permissions: Record<string, readonly Permission[]> = {}, backend = '') {
  /** By deduplication id or else by body, since a long poll may return a message before its own id is known. */
  const senders = new Map<string, string>();
  const senderOf = ({ MessageDeduplicationId }, body: string) =>
    `${senders.get(MessageDeduplicationId ?? body)}:session`;
  const state = {
    /** A Lambda event's record, with its sender as SQS would give it. */
    signed: (record) => ({
      ...record,
      attributes: { ...record.attributes, SenderId: senderOf(record.attributes, record.body) },
    }),
    calls: [] as Call[],
    parameters: new Map<string, string>(),
    /** The id of an access key's role or user. Without one, the key is refused. */
    identify: async (accessKeyId: string): Promise<string | undefined> => accessKeyId,
    isThrottled: false,
    ecrLogin: 'AWS:password',
  };
  const server = createServer(async (request, response) => {
    const { method = '', headers } = request;
    const body = await buffer(request);
    const url = new URL(request.url, backend || 'http://127.0.0.1');
    const [, accessKeyId, service] = /Credential=([^/]+)\/\d+\/[^/]+\/(\w+)/.exec(headers.authorization);
    const caller = await state.identify(accessKeyId);
    const operation = `${headers['x-amz-target']}`.split('.').at(-1);
    const input = headers['x-amz-target'] ? JSON.parse(`${body}`) : Object.fromEntries(new URLSearchParams(`${body}`));
    const call = describe(service, operation, input, url, method);
    // A caller with no permissions of its own is the test, as administrator.
    const isAllowed = !!caller && (permissions[caller]?.some((granted) => permits(granted, call)) ?? true);
    state.calls.push({ ...call, caller, isAllowed });
    const json = (status: number, answer: object) => void response.writeHead(status).end(JSON.stringify(answer));

    if (!isAllowed) return json(403, { __type: 'AccessDeniedException', message: JSON.stringify(call) });
    if (state.isThrottled) return json(400, { __type: 'ThrottlingException' });
    if (service === 'ssm') return json(...ssm(state.parameters, operation, input));
    if (service === 'ecr') return json(200, { authorizationData: [{ authorizationToken: btoa(state.ecrLogin) }] });
    if (service === 'sts') return response.end(assumedRole(input.RoleSessionName));
    const { host: _host, connection: _connection, expect: _expect, ...passed } = headers;
    for (const { MessageBody, MessageDeduplicationId } of input.Entries ?? [])
      if (MessageBody) senders.set(MessageDeduplicationId ?? MessageBody, caller);
    try {
      const answer = await fetch(url, { method, headers: passed, body: method === 'GET' ? undefined : body });
      const bytes = Buffer.from(await answer.arrayBuffer());
      if (service !== 'sqs') return response.writeHead(answer.status, Object.fromEntries(answer.headers)).end(bytes);
      const output = JSON.parse(`${bytes}`);
      for (const message of output.Messages ?? [])
        message.Attributes = { ...message.Attributes, SenderId: senderOf(message.Attributes ?? {}, message.Body) };
      json(answer.status, output);
    } catch {
      // The backend has stopped during a long poll.
      response.destroy();
    }
  });
  return Object.assign(state, { endpoint: `http://127.0.0.1:${await listenOnLoopback(server)}` });
}
