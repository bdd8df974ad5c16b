// `THROUGH_RELAY=1 npm test -- test/faults/pipeline` tells the other stories through a relay too.

import { expect, it } from 'vitest';
import * as faults from './faults.ts';
import { startStage } from './stage.ts';
import { tell, under } from './story.ts';

it('converges through a relay when every write lands and its answer is lost', async () => {
  const stage = await startStage({ relay: true });
  const reference = await tell(
    stage,
    under(() => {}),
  );
  await tell(stage, under(faults.loseEachAnswer), reference);
  expect(await stage.relay.metrics.registry.metrics()).toMatch(/result="answered"} \d{3}/);
});
