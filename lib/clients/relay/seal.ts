// Everything between a function and a relay is encrypted. The relay has a lasting X25519 key, and each function instance
// makes one of its own. From the two, HKDF gives each message its own key for AES-256-GCM.

import {
  createCipheriv,
  createDecipheriv,
  createPrivateKey,
  createPublicKey,
  diffieHellman,
  generateKeyPairSync,
  hkdfSync,
  type KeyObject,
  randomBytes,
} from 'node:crypto';
import { deflateRawSync, inflateRawSync } from 'node:zlib';
import type * as z from 'zod';

const [NONCE_BYTES, TAG_BYTES] = [12, 16];
/** Less than this gains nothing from compression. */
const SMALL_BYTES = 512;

export interface KeyPair {
  readonly privateKey: KeyObject;
  /** Its 32 bytes, in base64url. */
  readonly publicKey: string;
}

/** A new pair, or that of a private key in PEM. */
export function keyPair(pem?: string): KeyPair {
  const privateKey = pem === undefined ? generateKeyPairSync('x25519').privateKey : createPrivateKey(pem);
  if (privateKey.asymmetricKeyType !== 'x25519') throw new Error("the relay's key is not an X25519 key");
  return { privateKey, publicKey: createPublicKey(privateKey).export({ format: 'jwk' }).x as string };
}

export const pemOf = ({ privateKey }: KeyPair): string =>
  privateKey.export({ type: 'pkcs8', format: 'pem' }).toString();

/** What two parties, and nobody else, can both seal and open. */
export class Channel {
  readonly #secret: Buffer;
  readonly #salt: string;

  constructor({ privateKey, publicKey: own }: KeyPair, theirs: string) {
    const publicKey = createPublicKey({ format: 'jwk', key: { kty: 'OKP', crv: 'X25519', x: theirs } });
    this.#secret = diffieHellman({ privateKey, publicKey });
    this.#salt = [own, theirs].sort().join();
  }

  /** It opens only under the same `context`. */
  seal(context: string, head: object, body: Uint8Array = Buffer.alloc(0)): Buffer {
    const plain = Buffer.concat([Buffer.from(`${JSON.stringify(head)}\n`), body]);
    const nonce = randomBytes(NONCE_BYTES);
    const cipher = createCipheriv('aes-256-gcm', this.#keyFor(context), nonce);
    const packed = deflateRawSync(plain, { level: plain.length < SMALL_BYTES ? 0 : 1 });
    return Buffer.concat([nonce, cipher.update(packed), cipher.final(), cipher.getAuthTag()]);
  }

  /** Throws if it was altered, is for another party or context, or unpacks to more than `maxBytes`. */
  open<Head>(context: string, sealed: Buffer, schema: z.ZodType<Head>, maxBytes: number): { head: Head; body: Buffer } {
    const decipher = createDecipheriv('aes-256-gcm', this.#keyFor(context), sealed.subarray(0, NONCE_BYTES), {
      authTagLength: TAG_BYTES,
    });
    decipher.setAuthTag(sealed.subarray(-TAG_BYTES));
    const packed = Buffer.concat([decipher.update(sealed.subarray(NONCE_BYTES, -TAG_BYTES)), decipher.final()]);
    const plain = inflateRawSync(packed, { maxOutputLength: maxBytes });
    const end = plain.indexOf('\n');
    return { head: schema.parse(JSON.parse(plain.toString('utf8', 0, end))), body: plain.subarray(end + 1) };
  }

  #keyFor(context: string): Buffer {
    return Buffer.from(hkdfSync('sha256', this.#secret, this.#salt, `ashore relay 1 ${context}`, 32));
  }
}
