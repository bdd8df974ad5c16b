import { matchesGlob } from '../../../base/glob.ts';
import { plainName } from '../../../core/findings/packages.ts';

export interface Query {
  /** An advisory's or a check's id, or a package's or an image's name, as it was typed. */
  readonly term: string;
  readonly version: string | undefined;
  /** The term can be nothing but an id, so no SBOM need be read. */
  readonly isAdvisory: boolean;
  /** The term is the id of a built-in configuration check, so no image need be read. */
  readonly isCheck: boolean;
  /** The term is a secret rule's id, and nothing else is searched for. */
  readonly isSecret?: boolean;
}

const ADVISORY = /^(ghsa(-\w{4}){3}|[a-z]+(-[a-z]+)*-\d{4}[-:]\d+(-\d+)?)$/i;
const CHECK = /^(avd-)?k[sc]v-?\d{1,5}$/i;
/** Ids have no one form. These start as a well-known issuer's do, or are in capitals and have a number. */
const ISSUERS = /^(ghsa|d[ls]a|usn|temp|snyk|nswg|cga|alas\w*|(open)?suse-\w\w)-[\w:.-]*\d/i;
const CAPITALS = /^(?=.*\d)[A-Z]{2}[A-Z0-9]*([-_:][A-Za-z0-9]+)*$/;
const MAX_TERM_LENGTH = 256;

export function parseQuery(typed: string, typedVersion?: string): Query {
  if (typed.length + (typedVersion?.length ?? 0) > MAX_TERM_LENGTH)
    throw new Error(`what to find is longer than ${MAX_TERM_LENGTH} characters`);
  // An id that is pasted from a web page often has hyphens that are not ASCII.
  const text = typed.trim().replace(/\p{Pd}/gu, '-');
  const [, term = text, attached] = /^(.+?)(?:@|==?|\s+)(.+)$/.exec(text) ?? [];
  const version = (typedVersion ?? attached)?.trim();
  const [isAdvisory, isCheck] = [ADVISORY.test(term), CHECK.test(term)];

  if (attached && typedVersion) throw new Error(`two versions are given: ${attached} and ${typedVersion}`);
  if (isAdvisory && version) throw new Error(`${term} is an advisory, and takes no version; find one at a time`);
  if (isCheck && version) throw new Error(`${term} is a check, and takes no version; find one at a time`);
  if (/^sha\d{3}:/i.test(version ?? term) && !/:[a-f0-9]{12,128}$/i.test(version ?? term))
    throw new Error('expected a digest, or at least its first 12 digits');
  if (/^[a-z]+:\/\//i.test(term)) throw new Error('expected an id or a name, not a URL');
  if (/^cve($|[-_]?\d)/i.test(term) && !/^cve-\d{4}-\d{4,}$/i.test(term) && !term.includes('*'))
    throw new Error(`"${term}" is not a CVE id, which looks like CVE-2019-14697`);
  if (/^pkg:/i.test(term)) throw new Error("expected a package's name and version, not a package URL");
  if (!/^[^\s,<>~^!=]+$/.test(term) || (version !== undefined && !/^[\w*][\w.:+~*-]*$/.test(version)))
    throw new Error(
      'expected one advisory, check or image, or one package with an optional version such as 2.14 (not a range)',
    );
  return { term, version, isAdvisory, isCheck };
}

export function secretQuery(typed: string, version: string | undefined): Query {
  const term = typed.trim();
  if (version !== undefined || !/^[\w*.-]{1,256}$/.test(term))
    throw new Error("with --secrets, expected one rule's id, such as github-pat, or * for all");
  return { term, version, isAdvisory: false, isCheck: false, isSecret: true };
}

/** Whether the term looks like an id, but not like a CVE's. */
export function isOtherId({ term, version, isAdvisory }: Query): boolean {
  const plain = term.replaceAll('*', '0');
  return !version && !/^cve-/i.test(term) && (isAdvisory || ISSUERS.test(plain) || CAPITALS.test(plain));
}

const plainVersion = (version: string): string => version.toLowerCase().replace(/^(\d+:)?v?/, '');

export function matchesName({ term }: Query, ...names: readonly string[]): boolean {
  // A fleet has millions of names, and nearly all are told apart by their length.
  const isPattern = term.includes('*');
  return names.some(
    (name) => (isPattern || name.length === term.length) && matchesGlob(plainName(term), plainName(name)),
  );
}

export function resemblesName({ term }: Query, name: string): boolean {
  return plainName(name).includes(plainName(term));
}

/** `2.14` is 2.14, 2.14.1 and 2.14-r3, but not 2.140. So is `2.14.x`. */
export function matchesVersion({ version }: Query, installed: string): boolean {
  if (version === undefined) return true;
  const [wanted, actual] = [plainVersion(version).replace(/\.x$/, ''), plainVersion(installed)];
  if (wanted.includes('*')) return matchesGlob(wanted, actual);
  return actual.startsWith(wanted) && !/^\d\d$/.test(`${wanted.at(-1)}${actual[wanted.length]}`);
}
