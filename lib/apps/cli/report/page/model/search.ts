// The search box. A text that names something means what it means to `ashore find`. Any other is words, each of which
// may be part of a name or of a description.

import { remember } from '../../../../../base/collections.ts';
import { checkMatcher } from '../../../../../core/findings/check-id.ts';
import { findingMatcher, namesPackage } from '../../hits.ts';
import type { Use } from '../../images.ts';
import { matchesName, parseQuery, type Query } from '../../query.ts';
import { matchesImage } from '../../query-image.ts';
import type { SecretMatch } from '../../secrets.ts';
import type { ExceptionFacts, FailureFacts } from '../facts/facts.ts';
import { wordsOf } from './filters.ts';
import type { Fleet } from './fleet.ts';

type Texts = readonly (string | undefined)[];

/** Each number has a bit for each word that is met. A container and its finding may meet the words between them. */
export interface Search {
  /** Absent when the text is taken as words. */
  readonly query: Query | undefined;
  readonly all: number;
  /** By their places in the fleet. */
  readonly findings: readonly number[];
  readonly packages: readonly number[];
  readonly ofUse: (use: Use) => number;
  /** For any other row. Only words are looked for in `prose`. */
  readonly has: (names: Texts, prose?: Texts) => boolean;
}

const MAX_WORDS = 30;

const namesOfUse = (use: Use): Texts => [
  use.cluster,
  use.namespace,
  use.owner,
  use.workload,
  `${use.kind}/${use.workload}`,
  use.container,
];

export const hasFailure = ({ has }: Search, row: FailureFacts): boolean =>
  has(
    [
      row.id,
      row.cluster,
      row.namespace,
      row.owner,
      row.name,
      row.workload.name,
      `${row.workload.kind}/${row.workload.name}`,
    ],
    [row.kind, row.title, row.message],
  );

export const hasSecret = (search: Search, row: SecretMatch): boolean =>
  search.has([row.ruleID, ...namesOfUse(row)], [row.path, row.image]) || search.ofUse(row) === search.all;

export const hasException = ({ has }: Search, row: ExceptionFacts): boolean =>
  has([row.name, row.cluster, ...row.reach, ...row.policies.split(', ')], [row.targets, row.reason, row.state]);

export function searchFor(fleet: Fleet, text: string): Search {
  const query = queryOf(text);
  const byName = query && exactSearch(fleet, query);
  if (byName && (query.isAdvisory || query.isCheck || findsAny(fleet, byName))) return byName;
  return wordSearch(fleet, wordsOf(text).slice(0, MAX_WORDS));
}

function queryOf(text: string): Query | undefined {
  try {
    return parseQuery(text);
  } catch {
    return undefined;
  }
}

/** In the whole fleet, so that a text has one meaning under any filters. */
function findsAny({ uses, failures, secrets }: Fleet, search: Search): boolean {
  return (
    search.findings.includes(1) ||
    search.packages.includes(1) ||
    uses.some(search.ofUse) ||
    failures.some((row) => hasFailure(search, row)) ||
    secrets.some((row) => hasSecret(search, row))
  );
}

function exactSearch({ findings, packages }: Fleet, query: Query): Search {
  const named = query.isAdvisory ? [] : packages.filter((each) => namesPackage(query, each));
  const [isNamed, isListed] = [findingMatcher(query, named), new Set(named)];
  const isCheck = query.isCheck || query.term.includes('*') ? checkMatcher(query.term) : undefined;
  const verdicts = new Map<string, boolean>();
  const isName = (name: string | undefined): boolean =>
    !!name &&
    (isCheck ? remember(verdicts, name, () => matchesName(query, name) || isCheck(name)) : matchesName(query, name));
  const has = (names: Texts): boolean => query.version === undefined && names.some(isName);
  const isId = query.isCheck || /^(cve|ghsa)-/i.test(query.term);
  return {
    ...{ query, all: 1, has },
    findings: findings.map((finding) => Number(isNamed(finding))),
    packages: packages.map((each) => Number(isListed.has(each))),
    ofUse: (use) => Number(!isId && (has(namesOfUse(use)) || matchesImage(query, use))),
  };
}

const folded = new WeakMap<object, readonly string[]>();
const fold = (texts: Texts): string => texts.join(' ').toLowerCase();

function wordSearch({ findings, packages }: Fleet, words: readonly string[]): Search {
  const met = (text: string): number => words.reduce((bits, word, at) => bits | (Number(text.includes(word)) << at), 0);
  const metIn = <Row>(rows: readonly Row[], textsOf: (row: Row) => Texts): number[] =>
    remember(folded, rows, () => rows.map((row) => fold(textsOf(row)))).map(met);
  const all = 2 ** words.length - 1;
  return {
    query: undefined,
    all,
    findings: metIn(findings, (each) => [
      each.vulnerabilityID,
      ...(each.otherIDs ?? []),
      each.pkgName,
      each.installedVersion,
      each.pkgPath,
      each.title,
    ]),
    packages: metIn(packages, ({ name, version, aliases }) => [name, version, ...aliases]),
    ofUse: (use) => met(fold([...namesOfUse(use), use.image, use.digest, ...(use.specImages ?? []), use.reason])),
    has: (names, prose = []) => met(fold([...names, ...prose])) === all,
  };
}
