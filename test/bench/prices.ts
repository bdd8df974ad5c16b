// A month's bill from counted usage, at us-east-1's prices and with no free tier.

import { ALARM_NAMES } from '../../infra/stack/alarms.ts';
import { FUNCTION_QUEUES } from '../../infra/stack/queues.ts';

const MILLIONTH = 1e-6;
const USD = {
  gbSeconds: 0.0000166667,
  invocations: 0.2 * MILLIONTH,
  sqsRequests: 0.5 * MILLIONTH,
  s3Writes: 5 * MILLIONTH,
  s3Reads: 0.4 * MILLIONTH,
  /** Each read of a parameter decrypts it. */
  kmsRequests: 3 * MILLIONTH,
  logBytes: 0.5 / 2 ** 30,
};
const [ALARM_USD, METRIC_USD, DASHBOARD_USD] = [0.1, 0.3, 3];
/** Lambda keeps five long polls of 20 s open on each queue. */
const IDLE_POLLS = 5 * 3 * 60 * 24 * 30;

export const NO_USAGE = Object.fromEntries(Object.keys(USD).map((unit) => [unit, 0]));

export const sum = (values: readonly number[]) => values.reduce((total, value) => total + value, 0);

export const usdByUnit = (usage, times: number) =>
  Object.fromEntries(Object.entries(USD).map(([unit, price]) => [unit, usage[unit] * price * times]));

/** What a stack with no work costs. */
export const idleUsd = (metrics: number) => ({
  polling: FUNCTION_QUEUES.length * IDLE_POLLS * USD.sqsRequests,
  alarms: ALARM_NAMES.length * ALARM_USD,
  metrics: metrics * METRIC_USD,
  dashboard: DASHBOARD_USD,
});
