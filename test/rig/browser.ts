import { join } from 'node:path';
import { chromium } from 'playwright-core';

const OFF_THE_NETWORK = [
  '--disable-background-networking',
  '--disable-component-update',
  '--disable-sync',
  '--disable-quic',
  '--no-first-run',
  '--host-resolver-rules=MAP * ~NOTFOUND',
];

/** The one that .ci/install/chromium installs. */
export const startBrowser = () =>
  chromium.launch({
    executablePath: join(import.meta.dirname, '../../.checks/bin/chromium'),
    args: ['--disable-gpu', ...OFF_THE_NETWORK],
  });
