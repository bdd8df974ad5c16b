import { readFileSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import { WAKE, WORK_QUEUES } from '../../lib/apps/registry/functions.ts';

export const say = (text: string) => console.error(`${new Date().toISOString().slice(11, 19)} ${text}`);

export async function secondsFor(work: () => Promise<unknown>) {
  const start = performance.now();
  await work();
  return (performance.now() - start) / 1000;
}

export function percentile(values: readonly number[], share: number) {
  return values.toSorted((a, b) => a - b)[Math.ceil(values.length * share) - 1];
}

export const median = (values: readonly number[]) => percentile(values, 0.5);

export async function until(isDone: () => unknown, what: string, everyMs = 10) {
  for (const deadline = Date.now() + 600_000; !(await isDone()); await sleep(everyMs)) {
    if (Date.now() > deadline) throw new Error(`gave up waiting for ${what}`);
  }
}

/** The kernel's own high-water mark, so no peak can fall between two samples. Linux only. */
export function peakRssMiB(pid: number) {
  return Number(/VmHWM:\s*(\d+)/.exec(readFileSync(`/proc/${pid}/status`, 'utf8'))[1]) / 1024;
}

/** The processor time of all its threads. The kernel counts it in hundredths of a second. */
export function cpuMs(pid: number) {
  const [user, system] = readFileSync(`/proc/${pid}/stat`, 'utf8').split(') ')[1].split(' ').slice(11, 13).map(Number);
  return 10 * (user + system);
}

/** Starts `work` at a steady rate, however long each takes. */
export async function atRate(perSecond: number, count: number, work: (at: number) => Promise<unknown>) {
  const [start, started] = [performance.now(), []];
  for (let at = 0; at < count; at++) {
    const waitMs = start + (at * 1000) / perSecond - performance.now();
    if (waitMs > 0) await sleep(waitMs);
    started.push(work(at));
  }
  return Promise.all(started);
}

/** What each function has used, less an earlier reading. */
export function usageOf(metrics, earlier = {}) {
  const used = [...WORK_QUEUES, WAKE].map(({ name }) => {
    const since = (unit) => [unit, Math.round(metrics.total(`${name} ${unit}`)) - (earlier[name]?.[unit] ?? 0)];
    return [name, Object.fromEntries(['messages', 'invocations', 'ms'].map(since))];
  });
  return Object.fromEntries(used.filter(([, { messages }]) => messages > 0));
}
