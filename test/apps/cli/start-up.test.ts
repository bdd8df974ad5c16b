import { createServer } from 'node:net';
import { dirname, join } from 'node:path';
import { beforeAll, describe, expect, it } from 'vitest';
import { CLI_SOURCE } from '../../rig/ashore.ts';
import { loopbackCertificate } from '../../rig/certificate.ts';
import { writeKubeconfig } from '../../rig/control-plane.ts';
import { freePort, listenOnLoopback, startProcess } from '../../rig/processes.ts';
import { STILL_LOADING, slowStart } from '../../rig/slow-start.ts';

const IMAGE = join(dirname(CLI_SOURCE), 'image-main.ts');

let tls, kubeconfig;
beforeAll(async () => {
  tls = await loopbackCertificate();
  const silent = createServer((socket) => socket.on('error', () => undefined).resume());
  const server = `https://127.0.0.1:${await listenOnLoopback(silent)}`;
  kubeconfig = writeKubeconfig([{ name: 'east', server, ca: tls.cert, token: 'unused' }]);
});

const FLAGS = {
  forward: (port) => ['--cluster=east', '--queue-url-prefix=http://127.0.0.1:9/', `--port=${port}`],
  exporter: (port) => [`--port=${port}`],
  webhook: (port) => [
    ...['--cluster=east', `--tls-dir=${dirname(tls.certFile)}`, '--drain=1h'],
    ...['--port=0', `--metrics-port=${port}`],
  ],
};

async function start(entry: string, command: string, env = {}) {
  const port = await freePort();
  const args = [entry, command, `--kubeconfig=${kubeconfig}`, '--address=127.0.0.1', ...FLAGS[command](port)];
  const running = startProcess(process.execPath, args, { ...process.env, ...env });
  return {
    ...running,
    statusOf: async (path: string) => (await fetch(`http://127.0.0.1:${port}${path}`)).status,
    terminate() {
      process.kill(running.pid(), 'SIGTERM');
      return running.exited;
    },
  };
}

// Exit code 0 shows that a handler ran. The default action gives 143 here, and does nothing in a container.
it("ends on SIGTERM before the image's entry has loaded its commands", async () => {
  const program = await start(IMAGE, 'forward', { NODE_OPTIONS: slowStart(/\/commands\/forward\.ts$/) });
  await program.until(() => program.output().includes(STILL_LOADING));

  expect(await program.terminate()).toBe(0);
});

describe.each(Object.keys(FLAGS))('ashore %s', (command) => {
  it('ends on SIGTERM while its code is still loading', async () => {
    const program = await start(CLI_SOURCE, command, { NODE_OPTIONS: slowStart(/\/serve\.ts$/) });
    await program.until(() => program.output().includes(STILL_LOADING));

    expect(await program.terminate()).toBe(0);
  });

  it('passes its startup probe while the API server is silent, and ends on SIGTERM without waiting for it', async () => {
    const program = await start(IMAGE, command);
    await program.until(async () => (await program.statusOf('/healthz')) === 200);

    expect(await program.statusOf('/readyz')).toBe(503);
    expect(await program.terminate()).toBe(0);
    expect(program.output()).not.toContain('no answer');
  });
});
