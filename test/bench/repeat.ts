import { json } from 'node:stream/consumers';
import { pipeline } from 'node:stream/promises';
import { remember } from '../../lib/base/collections.ts';
import { startProxy } from '../rig/proxy.ts';
import { range } from './population.ts';

/**
 * The cluster as seen through a proxy that lengthens its lists. Each object that has `marker` in its name is listed
 * `copies` times. `rename` makes a copy's JSON from the original's, and each copy gets UIDs of its own.
 */
export async function withCopies(
  cluster,
  marker: string,
  copies: number,
  rename: (text: string, at: number) => string,
) {
  function copiesOf(item) {
    const text = JSON.stringify(item);
    if (!item.metadata.name.includes(marker)) return [() => text];
    const withUids = (at: number) =>
      text.replace(/(?<="uid":")\w{8}/g, (start) => start.slice(0, 3) + `${at}`.padStart(5, '0'));
    return range(0, copies).map((at) => () => rename(withUids(at), at));
  }

  const lists = new Map();
  function* page({ items, metadata }, path: string, query: URLSearchParams) {
    if (!query.has('continue')) lists.delete(path);
    // An empty list of metadata has `items: null`.
    const all = remember(lists, path, () => (items ?? []).flatMap(copiesOf));
    const from = Number(query.get('continue'));
    const to = from + Number(query.get('limit'));
    yield `{"metadata":${JSON.stringify({ ...metadata, continue: to < all.length ? `${to}` : '' })},"items":[`;
    for (const [at, text] of all.slice(from, to).entries()) yield (at > 0 ? ',' : '') + text();
    yield ']}';
  }

  const proxy = await startProxy(cluster);
  proxy.fault = (request, response, forward) => {
    const url = new URL(request.url, proxy.server);
    const query = new URLSearchParams(url.search);
    // A server with no streaming lists refuses so.
    if (query.has('sendInitialEvents')) return response.writeHead(422).end();
    if (!query.has('limit')) return forward();
    for (const name of ['limit', 'continue']) url.searchParams.delete(name);
    request.url = url.pathname + url.search;
    forward(async (answer) => {
      response.writeHead(answer.statusCode, { 'content-type': 'application/json' });
      const body =
        answer.statusCode === 200 ? page(await json(answer), request.url + request.headers.accept, query) : answer;
      await pipeline(body, response).catch(() => undefined);
    });
  };
  return { ...cluster, server: proxy.server };
}
