// Starting Trivy costs more than matching an image, and images share most of their packages. So those of one OS release
// are matched as one list of distinct packages, and each then takes its own findings from that.

import { remember, uniqueBy } from '../../base/collections.ts';
import { type ImageReport, isOfOs, type TrivyPackage, type TrivyResult } from './image-report.ts';
import { componentOf, refOf } from './matching-document.ts';
import { type PackageList, releaseOf } from './package-list.ts';

/** One such package makes Trivy match all the others against Root.io's or Seal's advisories. */
const OF_VENDOR = /root\.io|-r\d007\d|(^| )seal-/i;
/** Trivy's report of so many stays far below the limit on its size. */
const MAX_PACKAGES = 5000;

interface Entry {
  /** Its result's class and type. */
  readonly part: string;
  /** All that Trivy is told of it. */
  readonly facts: string;
  /** Trivy keeps only one of the packages, or of the findings, that share any of these. */
  readonly identities: readonly string[];
  readonly source: TrivyPackage;
}

const known = new WeakMap<PackageList, readonly (readonly Entry[])[]>();

/** By result. */
function entriesOf(list: PackageList): readonly (readonly Entry[])[] {
  return remember(known, list, () =>
    list.results.map(({ Class, Type, Packages = [] }) =>
      Packages.map((source): Entry => {
        const { ID, Name, Version, Release, Epoch, FilePath } = source;
        const part = `${Class} ${Type}`;
        const identities = [[Name, Version, Release, Epoch], ID || [Name, Version]].map((id) =>
          JSON.stringify([part, FilePath, id]),
        );
        return { part, source, identities, facts: `${part} ${JSON.stringify(componentOf(source))}` };
      }),
    ),
  );
}

/** Lists that Trivy matches together exactly as it would match each. */
export class MergedLists {
  readonly members: PackageList[] = [];
  readonly #identities = new Map<string, string>();
  readonly #parts = new Map<
    string,
    { readonly index: number; readonly result: TrivyResult & { Packages: TrivyPackage[] } }
  >();
  /** By facts. */
  readonly #refs = new Map<string, string>();

  get list(): PackageList {
    return { ...(this.members[0] as PackageList), results: Array.from(this.#parts.values(), ({ result }) => result) };
  }

  /** False, with nothing changed, if the list does not fit. */
  add(list: PackageList): boolean {
    const entries = entriesOf(list);
    if (this.#refs.size > MAX_PACKAGES) return false;
    const own = new Map<string, string>();
    for (const { identities, facts } of entries.flat()) {
      if (identities.some((id) => (own.get(id) ?? this.#identities.get(id) ?? facts) !== facts)) return false;
      for (const id of identities) own.set(id, facts);
    }
    for (const [id, facts] of own) this.#identities.set(id, facts);
    for (const [at, result] of list.results.entries()) {
      for (const { part, facts, source } of entries[at] ?? []) {
        const into = remember(this.#parts, part, () => ({
          index: this.#parts.size,
          result: { ...result, Target: `${this.#parts.size}`, Packages: [] as TrivyPackage[] },
        }));
        remember(this.#refs, facts, () => refOf(into.index, into.result.Packages.push(source) - 1));
      }
    }
    this.members.push(list);
    return true;
  }

  /** From the report of `list`, the one that each member's own matching document would get. */
  split(report: ImageReport): ImageReport[] {
    const found = (report.Results ?? []).flatMap(({ Vulnerabilities = [] }) => Vulnerabilities);
    const byRef = Map.groupBy(found.entries(), ([, { PkgIdentifier }]) => PkgIdentifier?.BOMRef);
    const hasOs = report.Results?.some(isOfOs);
    return this.members.map((list) => ({
      Metadata: report.Metadata,
      Results: list.results.flatMap(({ Target, Class, Type }, index) => {
        const distinct = uniqueBy((entriesOf(list)[index] ?? []).entries(), ([, { facts }]) => facts);
        const Vulnerabilities = distinct
          .flatMap(([at, { facts }]) =>
            (byRef.get(this.#refs.get(facts)) ?? []).map(([order, each]) => ({ order, at, each })),
          )
          .sort((a, b) => a.order - b.order)
          .map(({ at, each }) => ({ ...each, PkgIdentifier: { BOMRef: refOf(index, at) } }));
        const result = { Target, Class, Type, Vulnerabilities };
        return isOfOs(result) && !hasOs ? [] : result;
      }),
    }));
  }
}

/** Groups of two or more. The other lists must be matched alone. */
export function mergeLists(lists: readonly PackageList[]): MergedLists[] {
  const isOrdinary = ({ results }: PackageList): boolean =>
    results
      .filter(isOfOs)
      .every(
        ({ Packages = [] }, at) =>
          at === 0 &&
          Packages.length > 0 &&
          !Packages.some(({ Name, SrcName, Version, Release }) =>
            OF_VENDOR.test(`${Name} ${SrcName} ${Version}-${Release}`),
          ),
      );
  const byRelease = Map.groupBy(lists.filter(isOrdinary), (list) =>
    JSON.stringify([list.results.some(isOfOs), list.os?.Family, releaseOf(list)]),
  );
  return [...byRelease.values()].flatMap((same) => {
    const groups: MergedLists[] = [];
    for (const list of same) {
      if (groups.some((group) => group.add(list))) continue;
      const fresh = new MergedLists();
      if (fresh.add(list)) groups.push(fresh);
    }
    return groups.filter(({ members }) => members.length > 1);
  });
}
