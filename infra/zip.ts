import { crc32, deflateRawSync } from 'node:zlib';
import { Zip, type ZipInputFile } from 'fflate';

/** Fixed, so that code which has not changed is not deployed again. */
const TIME = new Date(2000, 0, 1);
const UNIX = 3;
const DEFLATED = 8;
const REGULAR_FILE = 0o100000;

/** Node's zlib does the compressing: fflate's own is slow on a file of Trivy's size. */
export function zip(files: Iterable<readonly [name: string, bytes: Buffer]>, mode: number): Buffer {
  const chunks: Uint8Array[] = [];
  const archive = new Zip((error, chunk) => {
    if (error) throw error;
    chunks.push(chunk);
  });
  for (const [filename, bytes] of files) {
    const file: ZipInputFile = {
      filename,
      size: bytes.length,
      crc: crc32(bytes),
      compression: DEFLATED,
      mtime: TIME,
      os: UNIX,
      attrs: (REGULAR_FILE | mode) << 16,
    };
    archive.add(file);
    file.ondata?.(null, deflateRawSync(bytes), true);
  }
  archive.end();
  return Buffer.concat(chunks);
}
