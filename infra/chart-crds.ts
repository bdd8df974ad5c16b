// `npm run chart` writes the chart's CRDs. They are committed, so that Argo CD and Flux can take the chart from git.
import { execFileSync } from 'node:child_process';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { ROOT } from './bundle.ts';

const crds = execFileSync(process.execPath, [join(ROOT, 'lib/cli/main.ts'), 'crds']);
writeFileSync(join(ROOT, 'infra/chart/crds/ashore.yaml'), `# Written by "npm run chart".\n${crds}`);
