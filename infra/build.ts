// Builds into dist/ all that serverless.yml and the Dockerfile take.
import { join } from 'node:path';
import { buildArtifacts } from './artifacts.ts';
import { ROOT } from './bundle.ts';

await buildArtifacts(join(ROOT, 'dist'));
