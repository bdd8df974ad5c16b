import { defineConfig } from 'vitest/config';

// `npm test` needs only the pinned toolchain. `npm run checks` needs what .ci/install/ installs too.
export default defineConfig(({ mode }) => ({
  test: {
    include: [mode === 'checks' ? 'test/**/*.check.ts' : 'test/**/*.test.ts'],
    globalSetup: ['test/rig/global-setup.ts'],
    // The API server, etcd and Helm then take less processor time, and more memory.
    env: { GOGC: '400' },
    setupFiles: ['test/rig/setup.ts'],
    // Most files start a control plane of their own, which keeps a core busy.
    maxWorkers: 2,
    testTimeout: 180_000,
    hookTimeout: 240_000,
    expect: { poll: { timeout: 90_000, interval: 100 } },
  },
}));
