import jsonPatch, { type Operation } from 'fast-json-patch';
import { contains } from '../kube/desired.ts';
import { parseJson } from '../kube/json.ts';
import { isContainer, type Json, memberOf } from './fields.ts';
import { quoted } from './names.ts';
import { RuleError } from './rule.ts';

export interface Patched {
  readonly object: Json;
  readonly operations: readonly Operation[];
  /** Whether it added to a list. */
  readonly inserts: boolean;
}

const MOST_OPERATIONS = 100;
const DEEPEST_VALUE = 32;
/** The API server's limit for a request. */
const LARGEST_OBJECT = 3 * 1024 * 1024;
const OPS = ['add', 'remove', 'replace', 'move', 'copy', 'test'];

const copyOf = <T>(value: T): T => parseJson(JSON.stringify(value));

function isDeeperThan(limit: number, value: unknown): boolean {
  return isContainer(value) && (limit === 0 || Object.values(value).some((inner) => isDeeperThan(limit - 1, inner)));
}

export function parseJsonPatch(text: string): Operation[] {
  let operations: unknown;
  try {
    operations = parseJson(text);
  } catch (error) {
    throw new RuleError(`not valid JSON: ${(error as Error).message}`);
  }
  if (!Array.isArray(operations)) throw new RuleError('expected a JSON array of operations');
  if (operations.length > MOST_OPERATIONS) throw new RuleError(`more operations than the limit of ${MOST_OPERATIONS}`);
  if (isDeeperThan(DEEPEST_VALUE, operations)) throw new RuleError(`nested deeper than the limit of ${DEEPEST_VALUE}`);
  for (const [at, operation] of operations.entries()) {
    const problem = problemOf(operation);
    if (problem) throw new RuleError(`operation ${at + 1}: ${problem}`);
  }
  return operations;
}

function problemOf(operation: unknown): string | undefined {
  const op = OPS.find((known) => known === memberOf(operation, 'op'));
  if (!op) return `op must be one of ${OPS.join(', ')}`;
  const hasSource = op === 'move' || op === 'copy';
  for (const name of hasSource ? ['path', 'from'] : ['path']) {
    const pointer = memberOf(operation, name);
    if (typeof pointer !== 'string' || !pointer.startsWith('/')) return `${name} must begin with "/"`;
    if (pointer.split('/').length > DEEPEST_VALUE) return `${name} is deeper than the limit of ${DEEPEST_VALUE}`;
  }
  return op !== 'remove' && !hasSource && memberOf(operation, 'value') === undefined ? 'value is missing' : undefined;
}

function valueAt(object: unknown, pointer: string): unknown {
  return pointer.split('/').slice(1).map(jsonPatch.unescapePathComponent).reduce(memberOf, object);
}

function listFor(object: Json, { op, path }: Operation): readonly unknown[] | undefined {
  const parent = op === 'add' ? valueAt(object, path.slice(0, path.lastIndexOf('/'))) : undefined;
  return Array.isArray(parent) ? parent : undefined;
}

/**
 * `undefined` when a `test` fails, or when what the patch takes away is gone already. What it adds to lists is added
 * once: if every such item is there, whatever defaults it has gained, those operations are left out.
 */
export function applyJsonPatch(object: Json, operations: readonly Operation[]): Patched | undefined {
  const insertions = operations.filter((operation) => listFor(object, operation));
  const isIn = (patched: Json): boolean =>
    insertions.every((op) => listFor(patched, op)?.some((item) => contains(item, memberOf(op, 'value'))));
  if (insertions.length > 0 && isIn(object)) {
    const rest = applyAll(
      object,
      operations.filter((operation) => !insertions.includes(operation)),
    );
    if (!rest || isIn(rest.object)) return rest;
  }
  return applyAll(object, operations);
}

function applyAll(original: Json, operations: readonly Operation[]): Patched | undefined {
  const object = copyOf(original);
  let inserts = false;
  let copied = 0;
  for (const [at, operation] of operations.entries()) {
    const { op, path } = operation;
    const source = valueAt(object, op === 'move' || op === 'copy' ? operation.from : path);
    if (source === undefined && (op === 'remove' || op === 'move' || op === 'test')) return undefined;
    const failure = (cause: string): RuleError =>
      new RuleError(`json-patch operation ${at + 1} (${op} ${quoted(path)}): ${cause}`);
    if (source === undefined && op !== 'add') throw failure('the object has no such path');
    if (op === 'copy') copied += JSON.stringify(source).length;
    if (copied > LARGEST_OBJECT) throw failure('it copies more than an object can hold');
    inserts ||= listFor(object, operation) !== undefined;
    try {
      // The library's own copy rounds long integers, and checks its source against a clone of the whole object.
      jsonPatch.applyOperation(object, copyOf(op === 'copy' ? { op: 'add', path, value: source } : operation), true);
    } catch {
      // Its errors quote the object.
      if (op === 'test') return undefined;
      throw failure('the object has no such path');
    }
  }
  return { object, operations, inserts };
}
