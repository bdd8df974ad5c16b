import { afterAll } from 'vitest';
import { isolateEnvironment } from './environment.ts';
import { stopAll } from './processes.ts';

isolateEnvironment();
afterAll(stopAll);
