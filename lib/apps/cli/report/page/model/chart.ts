import type { ClusterFacts } from '../facts/facts.ts';
import type { Chart, ChartPoint } from './answer.ts';
import { listOf } from './coverage.ts';
import type { Part } from './part.ts';

const DAY_MS = 86_400_000;

/** Open critical and high findings, counted once in each container, back to the start of the oldest history. */
export function chartOf({ fleet, clusters, isHere, levels, search }: Part): Chart | undefined {
  if (!fleet.history) return undefined;
  const { steps, stepMs, since } = fleet.history;
  const starts = new Map(since.map(([name, time]) => [name, Date.parse(time)]));
  const { kept = [], unknown = [] } = Object.groupBy(clusters, ({ name }) => (starts.has(name) ? 'kept' : 'unknown'));
  if (kept.length === 0) return { points: [], notes: ['Unknown: no history was read from the index.'] };

  const startOf = ({ name }: ClusterFacts): number => starts.get(name) as number;
  const length = 1 + Math.min(steps, Math.max(1, Math.ceil((fleet.now - Math.min(...kept.map(startOf))) / stepMs)));
  const byStep = Map.groupBy(fleet.trend.filter(isHere), ({ step }) => step);
  let [critical, high] = [0, 0];
  const points = Array.from({ length }, (_, step): ChartPoint => {
    for (const row of byStep.get(step) ?? []) [critical, high] = [critical + row.critical, high + row.high];
    return {
      time: fleet.now - step * stepMs,
      critical: Math.max(0, critical),
      high: levels.includes('HIGH') ? Math.max(0, high) : undefined,
    };
  }).reverse();

  const later = kept.filter((cluster) => startOf(cluster) > (points[0] as ChartPoint).time + DAY_MS + stepMs);
  const names = (some: readonly ClusterFacts[]): string => listOf(some.map(({ name }) => name));
  const notes = [
    unknown.length > 0 && `It leaves out ${names(unknown)}.`,
    later.length > 0 && `The history of ${names(later)} starts later, and is taken as level before that.`,
    search && 'The search does not apply to it.',
  ];
  return { points, notes: notes.filter((note) => typeof note === 'string') };
}
