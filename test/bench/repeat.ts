import { buffer } from 'node:stream/consumers';
import { pipeline } from 'node:stream/promises';
import { remember } from '../../lib/base/collections.ts';
import { isProtobuf } from '../../lib/clients/kube/protobuf-stream.ts';
import { startProxy } from '../rig/proxy.ts';
import { range } from './population.ts';
import { protobufList } from './repeat-protobuf.ts';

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
  const withUids = (text: string, at: number) =>
    text.replace(/(?<=")\w{8}(?=-\w{4}-\w{4}-\w{4}-\w{12}")/g, (start) => start.slice(0, 3) + `${at}`.padStart(5, '0'));
  const copyOf = (text: string, at: number) => rename(withUids(text, at), at);

  const lists = new Map();
  function page(body: Buffer, path: string, query: URLSearchParams) {
    if (!query.has('continue')) lists.delete(path);
    const { items, encode } = (isProtobuf(body) ? protobufList : jsonList)(body, copyOf);
    const all = remember(lists, path, () =>
      items.flatMap(({ name, original, copy }) =>
        name.includes(marker) ? range(0, copies).map((at) => () => copy(at)) : [() => original],
      ),
    );
    const from = Number(query.get('continue'));
    const to = from + Number(query.get('limit'));
    return encode(all.slice(from, to), to < all.length ? `${to}` : '');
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
      const body = await buffer(answer);
      response.writeHead(answer.statusCode, { 'content-type': answer.headers['content-type'] });
      const parts = answer.statusCode === 200 ? page(body, request.url + request.headers.accept, query) : [body];
      await pipeline(parts, response).catch(() => undefined);
    });
  };
  return { ...cluster, server: proxy.server };
}

function jsonList(body: Buffer, copyOf) {
  const { items, metadata } = JSON.parse(body.toString());
  return {
    // An empty list of metadata has `items: null`.
    items: (items ?? []).map((item) => {
      const original = JSON.stringify(item);
      return { name: item.metadata.name, original, copy: (at: number) => copyOf(original, at) };
    }),
    *encode(makers, next: string) {
      yield `{"metadata":${JSON.stringify({ ...metadata, continue: next })},"items":[`;
      for (const [at, make] of makers.entries()) yield (at > 0 ? ',' : '') + make();
      yield ']}';
    },
  };
}
