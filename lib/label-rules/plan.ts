import { isDeepStrictEqual } from 'node:util';
import type { Operation } from 'fast-json-patch';
import { Budget } from './budget.ts';
import { type Effect, evaluate, selectsNamespace, TOO_COSTLY, withMetadata } from './evaluate.ts';
import { fieldOf, type Json } from './fields.ts';
import type { Rule } from './rule.ts';

export interface Finding {
  /** Absent when it is about all of them. */
  readonly rule?: Rule;
  readonly reason: 'RuleViolation' | 'RuleFailed' | 'DoesNotConverge';
  readonly message: string;
}

export interface Step {
  readonly rule: Rule;
  readonly before: Json;
  readonly after: Json;
  readonly operations: readonly Operation[];
  readonly inserts: boolean;
}

export interface Plan {
  /** In order. Empty when the object is as the rules want it. */
  readonly steps: readonly Step[];
  readonly findings: readonly Finding[];
}

/** Whether a rule's namespace selector takes in the object as it is at that step. */
export type InScope = (rule: Rule, object: Json) => boolean;

type EffectOf = (rule: Rule, object: Json) => Effect;

/** A chain of rules that each read the next one's output needs a pass for each link. */
const MOST_PASSES = 10;

export function isNamespace(object: Json): boolean {
  return object.apiVersion === 'v1' && object.kind === 'Namespace';
}

export function inNamespace(namespace: unknown): InScope {
  return (rule, object) => selectsNamespace(rule, isNamespace(object) ? object : namespace);
}

export function unsettled(rule: Rule, how: string): Finding {
  return {
    rule,
    reason: 'DoesNotConverge',
    message: `rule "${rule.name}" does not converge, and is not applied: ${how}`,
  };
}

/**
 * Applies rules, in order and again, until the object stays as it is: our own write must leave nothing to do. Rules
 * that keep it from that, or that fail on it, are left out and reported. The others still apply.
 */
export function planObject(rules: readonly Rule[], object: Json, inScope: InScope): Plan {
  const budget = new Budget();
  const effectOf: EffectOf = (rule, now) => (inScope(rule, now) ? evaluate(rule, now, budget) : { type: 'none' });
  const refused: Finding[] = [];
  for (let left = rules; ; ) {
    const { steps, findings } = converge(left, object, effectOf);
    if (budget.isSpent) return { steps: [], findings: [{ reason: 'RuleFailed', message: TOO_COSTLY.message }] };
    const culprits = findings.filter(({ reason }) => reason === 'DoesNotConverge');
    if (culprits.length === 0) return { steps, findings: [...refused, ...findings] };
    refused.push(...culprits);
    left = left.filter((rule) => !culprits.some((culprit) => culprit.rule === rule));
  }
}

function converge(rules: readonly Rule[], original: Json, effectOf: EffectOf): Plan {
  const passes: Plan[] = [];
  for (let object = original; passes.length < MOST_PASSES; ) {
    const pass = onePass(rules, object, effectOf);
    const after = pass.steps.at(-1)?.after ?? object;
    if (pass.findings.some(({ reason }) => reason === 'DoesNotConverge')) return pass;
    // Rules may undo each other within a pass. The last one then wins, as it does at admission.
    if (isDeepStrictEqual(after, object))
      return { steps: passes.flatMap(({ steps }) => steps), findings: pass.findings };
    passes.push(pass);
    object = asStored(after);
  }
  const busy = [...new Set(passes.slice(MOST_PASSES / 2).flatMap(({ steps }) => steps.map(({ rule }) => rule)))];
  const how = `the rules ${busy.map(({ name }) => `"${name}"`).join(', ')} keep changing each other's input`;
  return { steps: [], findings: busy.map((rule) => unsettled(rule, how)) };
}

function onePass(rules: readonly Rule[], object: Json, effectOf: EffectOf): Plan {
  const steps: Step[] = [];
  const findings: Finding[] = [];
  for (const rule of rules) {
    const before = steps.at(-1)?.after ?? object;
    const effect = effectOf(rule, before);
    if (effect.type === 'block') {
      findings.push({ rule, reason: 'RuleViolation', message: `matches the block rule "${rule.name}"` });
    } else if (effect.type === 'error') {
      findings.push({ rule, reason: 'RuleFailed', message: `rule "${rule.name}" is not applied: ${effect.message}` });
    } else if (effect.type === 'change') {
      const { object: after, operations, inserts } = effect;
      // Repeating such a rule until it stops could empty a list, or grow a label to its limit.
      const again = effectOf(rule, asStored(after)).type;
      if (again === 'change' || again === 'error')
        findings.push(unsettled(rule, 'it would change its own result again'));
      else steps.push({ rule, before, after, operations, inserts });
    }
  }
  return { steps, findings };
}

/** A write changes the resource version, and may change the generation. A rule that copies either never settles. */
function asStored(object: Json): Json {
  const generation = fieldOf(object, 'metadata.generation');
  return withMetadata(object, {
    resourceVersion: `${fieldOf(object, 'metadata.resourceVersion') ?? ''}1`,
    ...(generation && { generation: Number(generation) + 1 }),
  });
}
