import { execFileSync } from 'node:child_process';
import { mkdirSync, mkdtempSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { ROOT } from '../../infra/bundle.ts';

/**
 * Makes the folder for what a run builds once, and bundles the command into it. Tests run the command as it is installed,
 * which also starts in half the time. It finds DuckDB only inside the project.
 */
export default function bundleCommand() {
  mkdirSync(join(ROOT, 'dist'), { recursive: true });
  const dir = mkdtempSync(join(ROOT, 'dist', 'tested-'));
  execFileSync(process.execPath, [join(ROOT, 'infra/package/build.ts'), join(dir, 'cli')]);
  process.env.TEST_BUILDS = dir;
  return () => rmSync(dir, { recursive: true });
}
