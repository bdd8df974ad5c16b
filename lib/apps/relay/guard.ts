// What the relay refuses, whatever RBAC would allow.

const ORIGIN = 'https://relay.invalid';
/** In old paths these stand before the resource. */
const VERBS = ['watch', 'proxy'];

/** `undefined` for a plain request of the API: discovery, a collection, an object, or an object's status. */
export function whyRefused(target: string): string | undefined {
  const url = target.startsWith('/') ? URL.parse(target, ORIGIN) : null;
  // What a parser would change, such as "//host" or "..", may mean something else to the server.
  if (url?.origin !== ORIGIN || url.pathname + url.search !== target || /\/\/|%2f|%5c/i.test(url.pathname))
    return 'it takes only a plain path on its own API server';
  if (url.searchParams.has('watch') || url.search.includes(';')) return 'it carries no watch';

  const [root, ...rest] = url.pathname.slice(1).split('/');
  if (root === 'version' && rest.length === 0) return undefined;
  if (root !== 'api' && root !== 'apis') return 'it takes only /api, /apis and /version';
  const parts = rest.slice(root === 'api' ? 1 : 2);
  const [resource = '', , ...below] = parts[0] === 'namespaces' && parts.length > 2 ? parts.slice(2) : parts;
  // Only a name may be encoded, since the server decodes a path before it reads it.
  if (
    VERBS.includes(parts[0] ?? '') ||
    !/^[a-z0-9-]*$/.test(resource) ||
    (parts[0] === 'namespaces' && resource === 'finalize')
  )
    return 'it carries no watch and no proxy';
  return below.length === 0 || below.join('/') === 'status'
    ? undefined
    : 'it takes no subresource but status, so no exec, attach, port-forward or proxy';
}
