// What a function and a cluster's relay say to each other. docs/joining.md describes it.
import * as z from 'zod';
import { hashOf } from '../../base/hash.ts';

/** Before base64, which must leave it under SQS's 1 MiB. */
export const PART_BYTES = 512 * 1024;
/** The API server takes 3 MiB. */
export const MAX_REQUEST_PARTS = 8;
export const MAX_REQUEST_BYTES = 16 * 2 ** 20;

/** A cluster's name may have dots, and a queue's may not. */
export const requestQueue = (cluster: string): string => `relay-${hashOf(cluster)}`;
export const REPLY_QUEUES = 'reply-';

/** Nothing in these is worth keeping past a request's deadline. A minute is SQS's least. */
export const QUEUE_ATTRIBUTES = {
  MessageRetentionPeriod: '60',
  MaximumMessageSize: '1048576',
  SqsManagedSseEnabled: 'true',
} as const;

const token = z.string().regex(/^[\w-]{1,100}$/);

/** A message in a cluster's queue. Its parts together are one sealed request. */
export const requestPartSchema = z.object({
  version: z.literal(1),
  id: token,
  /** The function's public key. */
  key: token,
  part: z.int().min(0),
  parts: z.int().min(1).max(MAX_REQUEST_PARTS),
  data: z.string(),
});

export const requestHeadSchema = z.object({
  cluster: z.string(),
  /** Who says that it sent this. On AWS the relay believes SQS alone. */
  caller: z.string(),
  replyTo: z.string().regex(new RegExp(`^${REPLY_QUEUES}[\\w-]{1,70}$`)),
  /** Epoch milliseconds. */
  deadline: z.number(),
  /** The relay answers a PING itself. */
  method: z.enum(['GET', 'POST', 'PUT', 'PATCH', 'DELETE', 'PING']),
  target: z.string(),
  accept: z.string(),
  contentType: z.string().optional(),
});

/** A message in a function's queue. Each part is sealed by itself. */
export const answerPartSchema = z.object({
  version: z.literal(1),
  id: token,
  /** Two replicas may both answer, and their parts must not be mixed. */
  attempt: token,
  part: z.int().min(0),
  data: z.string(),
});

export const answerHeadSchema = z.object({
  /** Why the relay refused the request, or could not finish it. */
  error: z.string().optional(),
  status: z.int().optional(),
  statusMessage: z.string().optional(),
  retryAfter: z.string().optional(),
  isLast: z.boolean(),
});

export type RequestPart = z.output<typeof requestPartSchema>;
export type RequestHead = z.output<typeof requestHeadSchema>;
export type AnswerPart = z.output<typeof answerPartSchema>;
export type AnswerHead = z.output<typeof answerHeadSchema>;

export const requestContext = (id: string): string => `request ${id}`;
export const answerContext = ({ id, attempt, part }: Pick<AnswerPart, 'id' | 'attempt' | 'part'>): string =>
  `answer ${id} ${attempt} ${part}`;

/** `undefined` for anything else, since anybody who may send could have written it. */
export function parsePart<T>(body: string | undefined, schema: z.ZodType<T>): T | undefined {
  try {
    return schema.parse(JSON.parse(body ?? ''));
  } catch {
    return undefined;
  }
}
