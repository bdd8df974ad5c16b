import { stringify } from 'yaml';
import { REPORT_KINDS } from '../../core/reports/kinds.ts';
import { parseSettings, readSettingsFile } from '../../core/settings/settings.ts';
import { FEATURES } from '../registry/features.ts';

/** Without a settings file, every kind of report is on. */
export async function printCrds(config: string | undefined): Promise<void> {
  const everyKind = JSON.stringify({ reports: { kinds: REPORT_KINDS } });
  const settings = config
    ? await readSettingsFile(FEATURES, config)
    : parseSettings(FEATURES, everyKind, 'the defaults');
  const crds = await Promise.all(FEATURES.map((feature) => feature.crds(settings.of(feature.section))));
  // kubectl reads YAML 1.1, in which a bare `on` or `y` is a boolean.
  const documents = crds.flat().map((crd) => stringify(crd, { aliasDuplicateObjects: false, version: '1.1' }));
  process.stdout.write(documents.join('---\n'));
}
