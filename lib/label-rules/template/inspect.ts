import { isMetadataPath } from '../fields.ts';
import type { Expression, Template } from './syntax.ts';

/** Each action's expression, and whether the cursor is the object there. */
function* actionsOf(template: Template, atTop = true): Generator<[Expression, boolean]> {
  for (const node of template) {
    if (node.type === 'text') continue;
    yield [node.pipeline.value, atTop];
    if (node.type === 'action') continue;
    yield* actionsOf(node.body, atTop && node.type === 'if');
    yield* actionsOf(node.otherwise, atTop);
  }
}

/** A template can get at the object only by `.` and `$`. Any use of those but for a fixed path may read all of it. */
export function readsOnlyMetadata(template: Template): boolean {
  function isSafe(expression: Expression, atTop: boolean): boolean {
    const isObject = (each: Expression | undefined): boolean =>
      each?.type === 'variable' && (each.name === '$' || (each.name === '.' && atTop));
    if (expression.type === 'field')
      return isObject(expression.of) ? isMetadataPath(expression.name) : isSafe(expression.of, atTop);
    if (expression.type !== 'call') return !isObject(expression);
    const [item, key, ...more] = expression.args;
    const isLookup = expression.name === 'index' && isObject(item) && key?.type === 'literal';
    if (isLookup && !isMetadataPath(String(key.value))) return false;
    return (isLookup ? more : expression.args).every((arg) => isSafe(arg, atTop));
  }
  return actionsOf(template).every(([expression, atTop]) => isSafe(expression, atTop));
}

/** The first path that is written as `.metadata.name`, which finds nothing in a flat map. */
export function chainedPath(template: Template): string | undefined {
  const namesOf = (each: Expression): string[] => (each.type === 'field' ? [...namesOf(each.of), each.name] : []);
  const chainsIn = (each: Expression): string[][] =>
    each.type === 'call' ? each.args.flatMap(chainsIn) : [namesOf(each)];
  return actionsOf(template)
    .flatMap(([expression]) => chainsIn(expression))
    .find((names) => names.length > 1)
    ?.join('.');
}
