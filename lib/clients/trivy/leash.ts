/**
 * Has a command run if this process dies before the result is disposed of. A shell waits on a pipe from us, which the
 * kernel closes however we end, even by SIGKILL. No process id is stored, so none can be mistaken for a later process.
 */
function atOurDeath(command: string, target: string): Disposable {
  // The target is in the environment, and the shell in a session of its own, so that a kill aimed at our name or at our
  // process group misses the shell.
  const shell = process
    .getBuiltinModule('node:child_process')
    .spawn('/bin/sh', ['-c', `read -r _; ${command} "$TARGET"`], {
      cwd: '/',
      env: { TARGET: target },
      stdio: ['pipe', 'ignore', 'ignore'],
      detached: true,
    });
  // This is a precaution, and the work goes on without it.
  shell.on('error', () => undefined);
  return { [Symbol.dispose]: () => void shell.kill('SIGKILL') };
}

export const killedAtOurDeath = (pid: number): Disposable => atOurDeath('kill -9', String(pid));

export const removedAtOurDeath = (dir: string): Disposable => atOurDeath('command -p rm -rf --', dir);
