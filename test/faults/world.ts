import type { State } from './state.ts';

/** Something that a user does to the cluster. It is possible in any state, so changes can come in any order. */
export type Change = (stage) => Promise<unknown>;

/** One feature's corner of the cluster. */
export interface World {
  /** Besides ours. */
  readonly crds: readonly object[];
  readonly settings: object;
  /** What its snapshot holds. */
  readonly resources: readonly object[];
  /** Other tools' objects, which must never be written. */
  readonly foreign: readonly object[];
  readonly setUp: readonly Change[];
  /** Matches the ids of our objects that no change makes obsolete. */
  readonly lasting: RegExp;
  /** Step by step: from A to B; back to A, with objects made again under their old names; invalid; fixed. */
  readonly story: readonly (readonly Change[])[];
  /** Ends a random run. While its rules are invalid, a feature's state rightly depends on what it happened to see. */
  readonly mend: readonly Change[];
  /** Claims in a status that the cluster does not bear out. Each begins with the id of the object that makes it. */
  lies(state: State): Finding[];
  /** Work that is still to do, judged from the inputs and without the product's planners. */
  lacks(state: State): Finding[];
}

type Finding = string | false | undefined;

export const put =
  (object): Change =>
  ({ cluster }) =>
    cluster.apply(object);

export const remove =
  (object): Change =>
  ({ cluster }) =>
    cluster.delete(object);

/** The same name, with a new UID. */
export const recreate =
  (object): Change =>
  ({ cluster }) =>
    cluster.delete(object).then(() => cluster.apply(object));

export const differs = (what: string, actual: readonly unknown[], expected: readonly unknown[]) => {
  const [has, needs] = [actual, expected].map((list) => [...new Set(list)].sort().join(', '));
  return has !== needs && `${what} has [${has}] and not [${needs}]`;
};
