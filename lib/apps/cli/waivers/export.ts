import { plural, printable } from '../../../base/text.ts';
import { VexExport } from '../../../features/waivers/index.ts';
import { ClusterReader, inSteps } from '../report/clusters.ts';
import { coverageOf } from '../report/coverage.ts';
import { placeOfUse } from '../report/images.ts';
import { mapImages } from '../report/map-images.ts';
import type { ScopeOptions } from '../report/options.ts';
import { liveSelection } from '../report/selection.ts';
import { asJson } from '../report/text.ts';
import { inScope, write } from '../report/view.ts';
import { caveatsOf } from './visit.ts';

export async function exportWaivers(
  options: ScopeOptions & { readonly author: string; readonly output?: string },
): Promise<void> {
  const { document, caveats } = await inScope(options, async (scope) => {
    if (scope.fleetSet.problem) throw new Error(scope.fleetSet.problem);
    const readers = scope.clusters.map((name) => new ClusterReader(scope, name));
    const running = await inSteps(scope, 'clusters', readers, (reader) => reader.running());
    // A finding that is waived in the clusters that answered may be open in this one.
    const unread = readers.find(({ problems }) => problems.length > 0);
    if (unread) throw new Error(`${unread.name}: ${unread.problems[0]}. To leave it out on purpose, use --cluster`);

    const vex = new VexExport(scope.fleetSet.waivers, scope.now);
    const images = await mapImages(
      scope,
      liveSelection(scope.backend.store, running.flat()),
      (image, _result, judged) => {
        const byRepository = Map.groupBy(image.uses, (use) => placeOfUse(use).image.repository);
        for (const uses of byRepository.values()) {
          const judgements = new Set(uses.flatMap((use) => judged.get(use) ?? []));
          if (uses[0]) vex.add(placeOfUse(uses[0]).image, [...judgements]);
        }
        return image;
      },
    );
    return {
      document: vex.document(options.author),
      caveats: caveatsOf(coverageOf(scope, readers, { images }), readers, scope.now),
    };
  });
  await write(asJson(document), options.output);
  const summary = `${plural(document.statements.length, 'statement')}. OpenVEX has no expiry, so export again for each build.`;
  console.error([summary, ...caveats].map(printable).join('\n'));
}
