import { canonicalCheckId } from '../../../../../core/findings/check-id.ts';
import { rankOf } from '../../../../../core/findings/findings.ts';
import type { Column } from '../../table.ts';
import type { ControlFacts, FailureFacts } from '../facts/facts.ts';
import { type Tab, tab } from '../model/answer.ts';
import type { Part } from '../model/part.ts';
import { failuresDetail } from './details.ts';

interface ControlRow {
  readonly control: ControlFacts;
  readonly state: 'passed' | 'failed' | 'not assessed';
  /** Passed, failed and not assessed. Empty when no object is subject to it, since zeros would read as a pass. */
  readonly objects: readonly number[];
  readonly obstacles: readonly (readonly [cluster: string, reason: string])[];
}

const OUTCOMES = ['Passed', 'Failed', 'Not assessed'] as const;
const STATES: readonly ControlRow['state'][] = ['failed', 'not assessed', 'passed'];

export function complianceTab(part: Part, doubt: string | undefined): Tab {
  const { fleet, search, isHere } = part;
  const shown = fleet.controls.filter(
    (control) =>
      part.isSevere(control) &&
      (!search || search.has([control.id, ...control.checks], [control.spec, control.name, control.description])),
  );
  function rowsOf(): ControlRow[] {
    const groups = fleet.groups.filter(isHere);
    const clusters = new Set(part.clusters.map(({ name }) => name));
    const unread = part.clusters.filter(({ unread }) => unread.includes('checks'));
    return shown.map((control) => {
      const start = fleet.controls.indexOf(control) * OUTCOMES.length;
      const objects = OUTCOMES.map((_, at) =>
        groups.reduce((sum, { outcomes }) => sum + (outcomes[start + at] as number), 0),
      );
      const [passed, failed, notAssessed] = objects;
      const obstacles = [
        ...control.obstacles.filter(([cluster]) => clusters.has(cluster)),
        ...unread.map(({ name }) => [name, 'Its current audits could not be read.'] as const),
      ];
      const state = failed ? 'failed' : passed && !notAssessed && obstacles.length === 0 ? 'passed' : 'not assessed';
      return { control, state, objects: objects.some(Boolean) ? objects : [], obstacles };
    });
  }
  const failuresOf = ({ control }: ControlRow): FailureFacts[] => {
    const ids = new Set(fleet.failures.map(({ id }) => id));
    const own = new Set(ids.values().filter((id) => control.checks.includes(canonicalCheckId(id))));
    return fleet.failures.filter((row) => own.has(row.id) && !row.waiver && isHere(row));
  };
  return tab<ControlRow>({
    title: 'Compliance',
    count: shown.length,
    doubt,
    keyOf: ({ control }) => `${control.spec} ${control.id}`,
    table: () => ({
      title: 'Compliance',
      description: 'The controls of the built-in specs. The numbers count objects. What was not assessed never passes.',
      empty: 'No control to show.',
      rows: rowsOf().sort(
        (a, b) =>
          STATES.indexOf(a.state) - STATES.indexOf(b.state) || rankOf(b.control.severity) - rankOf(a.control.severity),
      ),
      columns: [
        { title: 'Name', value: ({ control }) => control.name, kind: 'reason' },
        { title: 'Spec', value: ({ control }) => control.spec },
        { title: 'Control', value: ({ control }) => control.id },
        { title: 'Severity', value: ({ control }) => control.severity, kind: 'severity' },
        { title: 'State', value: ({ state }) => state, kind: 'state' },
        ...OUTCOMES.map(
          (title, at): Column<ControlRow> => ({ title, value: ({ objects }) => objects[at], kind: 'number' }),
        ),
      ],
      details: [
        {
          title: 'About',
          columns: ['Description', 'Checks'],
          rows: ({ control }) => [[control.description, control.checks.join(', ') || undefined]],
        },
        failuresDetail('Failing objects', failuresOf),
        { title: 'Why not assessed', columns: ['Cluster', 'Why'], rows: ({ obstacles }) => obstacles },
      ],
    }),
  });
}
