// The baseline for a cold start: what a function built the usual way imports before it can do anything.
export { SQSClient } from '@aws-sdk/client-sqs';
export * from '@kubernetes/client-node';
