import { useLayoutEffect, useMemo, useState } from 'preact/hooks';
import { type Address, changed, formatAddress, parseAddress } from '../model/address.ts';

/** Changes the address. With `replace`, Back skips the address that it had. */
export type Go = (change: Partial<Address>, options?: { readonly replace?: boolean }) => void;

/** The address is the only state of the controls, so they agree with the tables after Back and after a reload. */
export function useAddress(): readonly [Address, Go] {
  const [hash, setHash] = useState(location.hash);
  useLayoutEffect(() => {
    const follow = (): void => setHash(location.hash);
    addEventListener('popstate', follow);
    return () => removeEventListener('popstate', follow);
  }, []);
  const go: Go = (change, { replace } = {}) => {
    const next = formatAddress(changed(parseAddress(location.hash), change));
    history[replace ? 'replaceState' : 'pushState'](null, '', next);
    setHash(next);
  };
  return [useMemo(() => parseAddress(hash), [hash]), go];
}
