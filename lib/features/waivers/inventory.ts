import { describeRef } from '../../clients/kube/objects.ts';
import type { Part } from '../../core/findings/inventory.ts';
import type { Assessed } from '../../core/waivers/assess.ts';
import { assessCluster, inForce } from '../../core/waivers/read.ts';
import { waiverSection, whyNoneHolds } from '../../core/waivers/settings.ts';
import type { Waiver } from '../../core/waivers/waiver.ts';

export interface WaiverRow extends Omit<Assessed, 'object'> {
  readonly source: string;
}

/** The cluster's own that are in force. With a note, none holds there, and nor do the fleet's. */
export const waivers: Part<Waiver> = async (clusterContext) => {
  const settings = await clusterContext.settings();
  const note = whyNoneHolds(settings);
  return note ? { rows: [], note } : { rows: inForce(await assessCluster(clusterContext, settings.of(waiverSection))) };
};

/** All of the cluster's own, in force or not. */
export const waiverObjects: Part<WaiverRow> = async (clusterContext) => {
  const settings = await clusterContext.settings();
  const note = whyNoneHolds(settings);
  if (note) return { rows: [], note };
  const assessed = await assessCluster(clusterContext, settings.of(waiverSection), { everywhere: true });
  return {
    rows: assessed.map(({ object, ...rest }) => ({ ...rest, source: `Waiver ${describeRef(object.metadata)}` })),
  };
};
