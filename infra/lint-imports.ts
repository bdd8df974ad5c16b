// Part of `npm run lint`: fails if an import breaks the rules in layers.ts.
import { globSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { ROOT } from './bundle.ts';
import { importProblems } from './layers.ts';

const files = globSync('{lib,functions,infra}/**/*.{ts,tsx}', { cwd: ROOT });
const problems = importProblems(new Map(files.map((file) => [file, readFileSync(join(ROOT, file), 'utf8')])));
console.log(problems.join('\n') || `The imports of ${files.length} files follow the layers.`);
process.exitCode = problems.length > 0 ? 1 : 0;
