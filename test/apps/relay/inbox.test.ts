import * as fc from 'fast-check';
import { expect, it } from 'vitest';
import { Inbox } from '../../../lib/apps/relay/inbox.ts';

const WORDS = ['one ', 'two ', 'three'];

it('gives a split request to exactly one replica, whichever of them get its parts', async () => {
  const deliveries = fc.array(fc.array(fc.tuple(fc.nat(1), fc.nat(2)), { maxLength: 3 }), { maxLength: 8 });
  await fc.assert(
    fc.property(deliveries, (rounds) => {
      const [replicas, queued, requests] = [[new Inbox(), new Inbox()], new Set(WORDS.keys()), []];
      const inTurn = [0, 1, 0, 1].map((replica) => [...WORDS.keys()].map((part) => [replica, part]));
      for (const round of [...rounds, ...inTurn]) {
        // In one round a message is invisible once it has been received, and deletions land at the end.
        const [visible, spent] = [new Set(queued), []];
        for (const [replica, part] of round) {
          if (!visible.delete(part)) continue;
          const body = JSON.stringify({ version: 1, id: 'a', key: 'k', part, parts: 3, data: btoa(WORDS[part]) });
          const taken = replicas[replica].take({ body, senderId: 'function', receipt: String(part) });
          if (taken.request) requests.push(taken.request.bytes.toString());
          spent.push(...taken.spent);
        }
        for (const receipt of spent) queued.delete(Number(receipt));
      }
      expect([requests, queued.size]).toEqual([['one two three'], 0]);
    }),
    { seed: 1, numRuns: 500 },
  );
});
