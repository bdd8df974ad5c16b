import { ashore } from '../rig/ashore.ts';

/** Invented, and against the one package of `CLEAN`. */
export const NEW_ADVISORY = {
  id: 'SAMPLE-2026-0099',
  package: 'kelp-zip',
  fixed: '1.0.1-r0',
  severity: 'CRITICAL',
  title: 'kelp-zip: an archive can write outside its folder',
};

/** What a command prints with --json, beside its exit code. */
export async function ashoreJson(args: readonly string[], env = {}) {
  const { code, stdout, stderr } = await ashore([...args, '--json'], env);
  if (stdout === '') throw new Error(`ashore ${args.join(' ')} printed no result:\n${stderr}`);
  return { code, ...JSON.parse(stdout) };
}
