import { execFile, spawn } from 'node:child_process';
import { once } from 'node:events';
import { closeSync, mkdtempSync, openSync, readFileSync, rmSync } from 'node:fs';
import { createServer } from 'node:net';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { promisify } from 'node:util';

const stops: (() => unknown)[] = [];

/** Registers what `stopAll` must undo. Every test file ends with that, and so does the demo. */
export function onStop(stop: () => unknown) {
  stops.push(stop);
}

export async function stopAll() {
  for (let stop = stops.pop(); stop; stop = stops.pop()) await stop();
}

export function tempDir() {
  const dir = mkdtempSync(join(tmpdir(), 'ashore-rig-'));
  onStop(() => rmSync(dir, { recursive: true, force: true, maxRetries: 5 }));
  return dir;
}

/** Below the ephemeral range, where an outgoing connection could take the port before its server does. */
export async function freePort(): Promise<number> {
  const port = 15_000 + Math.floor(Math.random() * 15_000);
  const server = createServer().listen(port, '127.0.0.1');
  if (!(await once(server, 'listening').catch(() => false))) return freePort();
  await promisify(server.close.bind(server))();
  return port;
}

export async function listenOnLoopback(server): Promise<number> {
  await once(server.listen(0, '127.0.0.1'), 'listening');
  onStop(() => server.close().closeAllConnections?.());
  return server.address().port;
}

// The program lives as long as the shell's input is open. However we die, even by SIGKILL, the kernel closes that.
const LEASH =
  'exec 3<&0; "$@" 3<&- & child=$!; echo $child >"$0"; (read -r _ <&3; kill -9 $child) & leash=$!; wait $child; code=$?; kill $leash 2>/dev/null; exit $code';

export function startProcess(command: string, args: readonly string[], env = process.env) {
  const dir = tempDir();
  const log = openSync(join(dir, 'log'), 'a');
  const shell = spawn('sh', ['-c', LEASH, join(dir, 'pid'), command, ...args], {
    env,
    detached: true,
    stdio: ['pipe', log, log],
  });
  closeSync(log);
  const exited: Promise<number> = once(shell, 'exit').then(([code]) => code);
  const running = {
    exited,
    output: () => readFileSync(join(dir, 'log'), 'utf8'),
    pid: () => Number(readFileSync(join(dir, 'pid'), 'utf8')),
    /** SIGKILL: the state is throwaway, and a graceful stop would wait for open watches. */
    async stop() {
      shell.stdin?.destroy();
      await exited;
    },
    /** Polls until `isReady`, and fails with the program's last words if it dies first. */
    async until(isReady: () => unknown, seconds = 120) {
      for (
        const deadline = Date.now() + seconds * 1000;
        !(await Promise.try(isReady).catch(() => false));
        await sleep(100)
      ) {
        if (shell.exitCode !== null || Date.now() > deadline)
          throw new Error(`${command} did not get there:\n${running.output().slice(-2000)}`);
      }
    },
  };
  onStop(running.stop);
  return running;
}

/** Runs a program to its end. A non-zero exit is a result, not an error. */
export function run(
  command: string,
  args: readonly string[],
  { input = '', ...options }: { input?: string; env?: NodeJS.ProcessEnv; cwd?: string } = {},
) {
  return new Promise<{ code: number; stdout: string; stderr: string }>((resolve, reject) => {
    const child = execFile(command, args, { maxBuffer: 2 ** 28, ...options }, (error, stdout, stderr) => {
      if (error && typeof error.code !== 'number') reject(error);
      else resolve({ code: Number(error?.code ?? 0), stdout, stderr });
    });
    child.stdin?.on('error', () => undefined).end(input);
  });
}

/** What a program prints, provided that it succeeds. */
export async function output(command: string, args: readonly string[], options?: Parameters<typeof run>[2]) {
  const { code, stdout, stderr } = await run(command, args, options);
  if (code !== 0) throw new Error(`${command} ${args.join(' ')} failed:\n${stderr}${stdout}`);
  return stdout;
}
