// Bundles the installed command, since Node strips no types under node_modules.
import { join } from 'node:path';
import { bundle, ROOT } from '../bundle.ts';

await bundle('lib/apps/cli/main.ts', process.argv[2] ?? join(ROOT, 'dist/cli'));
