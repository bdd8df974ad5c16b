// The fleet's page. It counts with the code of `ashore report`, so that a filter here gives what its flag gives there.

import { LRUCache } from 'lru-cache';
import { remember } from '../../../../../base/collections.ts';
import { type Coverage, describeCoverage } from '../../coverage.ts';
import { secretMatchTable } from '../../found-tables.ts';
import { figuresOf, type Headline, summaryOf } from '../../headline.ts';
import { byPriority, hasAnyToShow } from '../../ranking.ts';
import type { Section } from '../../sections.ts';
import { type Answer, choicesAmong, type Model, unknownFilters } from '../model/answer.ts';
import { chartOf } from '../model/chart.ts';
import { coverageOfPlace, doubtsOf } from '../model/coverage.ts';
import { type Filters, NOBODY, ownerKey } from '../model/filters.ts';
import type { Fleet } from '../model/fleet.ts';
import { type Part, type Place, partOf, placeOf } from '../model/part.ts';
import { type Search, searchFor } from '../model/search.ts';
import { advisoryTabs } from './advisories.ts';
import { checkTabs } from './checks.ts';
import { complianceTab } from './compliance.ts';
import { coverageTabs } from './coverage.ts';
import { exceptionsOf, exceptionsTab } from './exceptions.ts';
import { describeSearch, withDoubts } from './headline.ts';
import { changesTab, overTimeTab } from './history.ts';
import { imagesTab, rankedImages, withFixes } from './images.ts';
import { matchesTabs } from './matches.ts';
import { ownersTab } from './owners.ts';
import { waiversTab } from './waivers.ts';
import { workloadsTab } from './workloads.ts';

interface Covered {
  readonly place: Place;
  readonly coverage: Coverage;
}

export function fleetModel(fleet: Fleet): Model {
  const placed = [fleet.uses, fleet.groups, fleet.failures, fleet.changes].flat();
  const owners = choicesAmong(placed.map(({ owner }) => ownerKey(owner)));
  const choices = {
    cluster: choicesAmong(fleet.clusters.map(({ name }) => name)),
    namespace: choicesAmong([...placed, ...fleet.exceptions].map(({ namespace }) => namespace)),
    owner: owners.some((owner) => owner !== NOBODY) ? owners : [],
  };
  const searches = new LRUCache<string, Search>({ max: 4 });
  const places = new LRUCache<string, Covered>({ max: 4 });
  function answer(filters: Filters): Answer {
    const text = filters.q.trim();
    const search = text ? remember(searches, text, () => searchFor(fleet, text)) : undefined;
    const { place, coverage } = remember<string, Covered>(
      places,
      JSON.stringify([filters.cluster, filters.namespace, filters.owner]),
      () => {
        const place = placeOf(fleet, filters);
        return { place, coverage: coverageOfPlace(place) };
      },
    );
    const made = answerFor(partOf(place, filters, search), coverage, choices.owner.length > 0);
    return { ...made, summary: [...unknownFilters({ choices }, filters, fleet.minSeverity), ...made.summary] };
  }
  return { choices, answer };
}

function answerFor(part: Part, coverage: Coverage, hasOwners: boolean): Answer {
  const { fleet, minSeverity, search } = part;
  const ifAsked = <T>(section: Section, make: () => T): T | undefined =>
    fleet.sections.includes(section) ? make() : undefined;
  const doubts = doubtsOf(part, coverage);
  const containers = part.found.flat();
  const ranked = rankedImages(part);
  const images = ranked.filter((image) => minSeverity === 'UNKNOWN' || hasAnyToShow(image)).sort(byPriority);
  const exceptions = exceptionsOf(part);
  const failures = part.failures.filter(part.isSevere);
  const headline: Headline = {
    ...{ coverage, minSeverity },
    generatedAt: new Date(fleet.now).toISOString(),
    images: ifAsked('images', () => (images[0] ? images.with(0, withFixes(part, images[0])) : [])),
    exploited: fleet.feeds.status.kev.fetchedAt
      ? new Set(ranked.flatMap(({ exploited = [] }) => exploited)).size
      : undefined,
    checks: ifAsked('checks', () => [{ objects: failures.filter((row) => !row.waiver && !row.isDefaultRole).length }]),
    waivedChecks: [{ objects: failures.filter(({ waiver }) => waiver).length }],
    exceptions: ifAsked('exceptions', () => exceptions),
    clusters: [{ auditedObjects: coverage.audits?.objects || failures.length }],
  };
  const chart = chartOf(part);
  const secrets = part.secrets.filter(part.isSevere);
  const tabs = [
    ifAsked('images', () => [
      ...matchesTabs(part, doubts.findings),
      imagesTab(part, images, search ? doubts.findings : doubts.containers),
      workloadsTab(part, containers, doubts),
      ...advisoryTabs(part, containers, doubts),
      ...(fleet.secrets.length > 0
        ? [{ title: 'Secrets', count: secrets.length, doubt: doubts.findings, table: () => secretMatchTable(secrets) }]
        : []),
    ]),
    ifAsked('checks', () => [...checkTabs(part, doubts.checks), complianceTab(part, doubts.checks)]),
    hasOwners && ifAsked('images', () => ownersTab(part, containers, doubts)),
    chart && changesTab(part, doubts.changes),
    chart?.points[0] && overTimeTab(chart),
    (headline.images ?? headline.checks) && waiversTab(part, containers, doubts.containers),
    ifAsked('exceptions', () => exceptionsTab(part, exceptions, doubts.exceptions)),
    coverageTabs(part, containers, coverage, doubts),
  ];
  return {
    summary: search ? describeSearch(part, containers, exceptions.length, doubts) : summaryOf(headline, 'Waivers'),
    figures: withDoubts(figuresOf(headline), doubts),
    isComplete: coverage.isComplete,
    coverage: describeCoverage(coverage, fleet.now),
    tabs: tabs.flatMap((some) => some || []),
    chart,
  };
}
