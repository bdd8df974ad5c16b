import { readdir, readFile } from 'node:fs/promises';
import { join } from 'node:path';

/** The licence and notice files of the packages that these files belong to, since a bundle redistributes them. */
export async function licencesOf(files: readonly string[]): Promise<string> {
  const packages = new Set(files.flatMap((file) => /^.*node_modules\/(@[^/]+\/)?[^/]+/.exec(file)?.[0] ?? []));
  const sections = [...packages].sort().map(async (dir) => {
    const { name, version, license } = JSON.parse(await readFile(join(dir, 'package.json'), 'utf8'));
    const names = (await readdir(dir)).filter((file) => /^(licen[cs]e|notice)([.-]|$)/i.test(file));
    const texts = await Promise.all(names.map((file) => readFile(join(dir, file), 'utf8')));
    return [`== ${name} ${version} (${license})`, ...texts].join('\n\n');
  });
  return (await Promise.all(sections)).join('\n\n');
}
