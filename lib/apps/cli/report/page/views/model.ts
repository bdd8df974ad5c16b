import type { Content } from '../content.ts';
import type { Model } from '../model/answer.ts';
import { unpackFleet } from '../model/fleet.ts';
import { fleetModel } from './fleet-answer.ts';
import { listingModel } from './listing-answer.ts';

export function modelOf(content: Content): Model {
  if ('listing' in content) return listingModel(content.listing, content.minSeverity);
  return fleetModel(unpackFleet(content.facts, Date.parse(content.generatedAt), content.minSeverity));
}
