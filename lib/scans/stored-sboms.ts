import type { Store } from '../store/store.ts';
import type { ImageId } from './results.ts';

/** The images that have an SBOM in the store, among those with this digest or this start of one. */
export async function storedSboms(store: Store, digest: string): Promise<ImageId[]> {
  const folder = `sboms/${digest.replace(':', '-')}`;
  const isWhole = /:[a-f0-9]{64}/.test(digest);
  const images: ImageId[] = [];
  for await (const path of store.list(isWhole ? folder : 'sboms')) {
    const stored = path.startsWith(folder) && (await store.get<ImageId>(path));
    if (stored) images.push({ digest: stored.digest, platform: stored.platform });
  }
  return images;
}
