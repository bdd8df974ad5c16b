import { attribute, policy, type Resources, sub } from './cloudformation.ts';

/** Days since the last write. A result in use is rewritten at each rescan; an expired SBOM costs one pull. */
const LIFETIMES = { failures: 7, held: 30, results: 30, sboms: 90 };

export const STORE: Resources = {
  Store: {
    Type: 'AWS::S3::Bucket',
    Properties: {
      PublicAccessBlockConfiguration: {
        BlockPublicAcls: true,
        BlockPublicPolicy: true,
        IgnorePublicAcls: true,
        RestrictPublicBuckets: true,
      },
      OwnershipControls: { Rules: [{ ObjectOwnership: 'BucketOwnerEnforced' }] },
      BucketEncryption: {
        ServerSideEncryptionConfiguration: [{ ServerSideEncryptionByDefault: { SSEAlgorithm: 'AES256' } }],
      },
      LifecycleConfiguration: {
        Rules: Object.entries(LIFETIMES).map(([folder, ExpirationInDays]) => ({
          Id: folder,
          Status: 'Enabled',
          Prefix: `${folder}/`,
          ExpirationInDays,
        })),
      },
    },
  },
  StorePolicy: {
    Type: 'AWS::S3::BucketPolicy',
    Properties: {
      Bucket: { Ref: 'Store' },
      PolicyDocument: policy([
        {
          Effect: 'Deny',
          Principal: '*',
          Action: 's3:*',
          Resource: [attribute('Store', 'Arn'), sub('{Store.Arn}/*')],
          Condition: { Bool: { 'aws:SecureTransport': 'false' } },
        },
      ]),
    },
  },
};
