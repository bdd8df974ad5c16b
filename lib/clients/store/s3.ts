import {
  DeleteObjectCommand,
  GetObjectCommand,
  NoSuchKey,
  PutObjectCommand,
  paginateListObjectsV2,
  S3Client,
  S3ServiceException,
} from '@aws-sdk/client-s3';
import { awsConfig } from '../aws/config.ts';
import type { Bucket } from './store.ts';

/** Reading needs s3:ListBucket too: without it, S3 answers 403 for a missing key. */
export function s3Bucket(client: S3Client, Bucket: string): Bucket {
  return {
    async read(Key) {
      try {
        return await (await client.send(new GetObjectCommand({ Bucket, Key }))).Body?.transformToByteArray();
      } catch (error) {
        if (error instanceof NoSuchKey) return undefined;
        throw error;
      }
    },
    write: async (Key, Body) => void (await client.send(new PutObjectCommand({ Bucket, Key, Body }))),
    async create(Key, Body) {
      try {
        await client.send(new PutObjectCommand({ Bucket, Key, Body, IfNoneMatch: '*' }));
        return true;
      } catch (error) {
        // 409 says that another such write is under way.
        if (error instanceof S3ServiceException && [409, 412].includes(error.$metadata.httpStatusCode ?? 0))
          return false;
        throw error;
      }
    },
    remove: async (Key) => void (await client.send(new DeleteObjectCommand({ Bucket, Key }))),
    async *list(folder) {
      for await (const { Contents = [] } of paginateListObjectsV2({ client }, { Bucket, Prefix: `${folder}/` })) {
        yield* Contents.flatMap(({ Key }) => Key ?? []);
      }
    },
  };
}

/** With the environment's region and credentials. */
export function ownS3Bucket(name: string): Bucket {
  return s3Bucket(new S3Client(awsConfig()), name);
}
