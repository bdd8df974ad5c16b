export interface Timing {
  /** How long keys are merged before they are sent. The first after a quiet time is sent at once. */
  readonly windowMs: number;
  /** How long a pod's event is merged with later ones, while its workload has other pods of the same revision. */
  readonly replicaWindowMs: number;
  readonly firstBackoffMs: number;
  /** The server is asked to end each watch after 80% to 100% of this time. */
  readonly watchSeconds: number;
  /** A watch is considered dead if it stays silent for this long after it should have ended. */
  readonly idleGraceMs: number;
  readonly resyncMs: number;
  readonly heartbeatMs: number;
  /** How often discovery is read again with no CRD event: aggregated APIs come and go without one. */
  readonly replanMs: number;
}

export const TIMING: Timing = {
  windowMs: 100,
  replicaWindowMs: 10_000,
  firstBackoffMs: 800,
  // Under the 350 s after which AWS's load balancers and NAT gateways drop an idle connection.
  watchSeconds: 290,
  idleGraceMs: 5000,
  resyncMs: 3_600_000,
  heartbeatMs: 300_000,
  replanMs: 120_000,
};
