import { remember } from '../../../base/collections.ts';
import { matchesGlob } from '../../../base/glob.ts';
import type { Use } from './images.ts';
import { matchesVersion, type Query } from './query.ts';

type Named = Pick<Use, 'image' | 'digest' | 'specImages'>;

const DIGEST_START = /^(?:sha\d{3}:)?([a-f0-9]{12,128})$/;

function split(image: string): { repository: string; tag: string | undefined } {
  const [named = ''] = image.toLowerCase().split('@');
  const [, repository = named, tag] = /^(.*):([^:/]+)$/.exec(named) ?? [];
  // Docker Hub's names are the same with and without its host, and with and without `library/`.
  const short = repository.replace(/^((index\.)?docker\.io\/)?(library\/)?/, '');
  return { repository: short, tag };
}

const terms = new WeakMap<Query, ReturnType<typeof split>>();
const splitTerm = (query: Query): ReturnType<typeof split> => remember(terms, query, () => split(query.term));

/** What every name that the search matches must contain. */
export const imageTermOf = (query: Query): string => splitTerm(query).repository;

/** The names of a container's image whose repository is the one asked for, or ends with it. */
export function imageNamesLike(query: Query, { image, specImages = [] }: Named): string[] {
  const pattern = imageTermOf(query);
  return [image, ...specImages].filter((name) => {
    if (!pattern.includes('*') && !name.toLowerCase().includes(pattern)) return false;
    const { repository } = split(name);
    return repository !== '' && (matchesGlob(pattern, repository) || matchesGlob(`*/${pattern}`, repository));
  });
}

/** A digest identifies an image under any name. `name:tag` is that tag, and `name version` any tag that starts so. */
export function matchesImage(query: Query, use: Named): boolean {
  const digest = DIGEST_START.exec((query.version ?? query.term).toLowerCase())?.[1];
  if (digest && use.digest.includes(`:${digest}`)) return true;
  const wanted = splitTerm(query).tag;
  return imageNamesLike(query, use).some((name) => {
    const { tag = '' } = split(name);
    return (!wanted || matchesGlob(wanted, tag)) && matchesVersion(query, tag);
  });
}
