/** What we read of the API server's account of an error. */
export interface Status {
  readonly code?: number;
  readonly message?: string;
  readonly metadata?: { readonly continue?: string | undefined };
  readonly details?: { readonly retryAfterSeconds?: number };
}

/** The API server responded with an error status. */
export class ApiError extends Error {
  override readonly name = 'ApiError';
  readonly status: number;
  readonly retryAfterSeconds: number | undefined;
  /** Comes with a 410 for an expired list. This token continues from the same position in a newer snapshot. */
  readonly continueToken: string | undefined;

  constructor(status: number, message: string, retryAfterSeconds?: number, continueToken?: string) {
    super(message);
    this.status = status;
    this.retryAfterSeconds = retryAfterSeconds;
    this.continueToken = continueToken;
  }
}

/** The API server gave no answer. */
export class UnreachableError extends Error {
  override readonly name: string = 'UnreachableError';
}

export class TimeoutError extends UnreachableError {
  override readonly name = 'SilenceError';
}

/** No request was sent, because its credentials could not be obtained. */
export class CredentialsError extends Error {
  override readonly name = 'CredentialsError';
}

/** Whether the TLS handshake failed over a certificate. The codes are OpenSSL's and Node's. */
export function isCertificateError(error: unknown): boolean {
  const cause = error instanceof UnreachableError ? (error.cause as NodeJS.ErrnoException | undefined) : undefined;
  return /CERT|LEAF_SIGNATURE|INVALID_CA|INVALID_PURPOSE|UNKNOWN_CA/.test(cause?.code ?? '');
}

export function hasStatus(error: unknown, ...statuses: readonly number[]): error is ApiError {
  return error instanceof ApiError && statuses.includes(error.status);
}

/** etcd's size limit surfaces as a 500, and the API server's own as a 413. Retrying helps with neither. */
export function isTooLarge(error: unknown): boolean {
  return (
    hasStatus(error, 413) || (hasStatus(error, 500) && /request is too large|ResourceExhausted/.test(error.message))
  );
}

/** Turns a refusal with one of these statuses into `undefined`. */
export async function ignoreStatus<T>(statuses: readonly number[], request: Promise<T>): Promise<T | undefined> {
  try {
    return await request;
  } catch (error) {
    if (hasStatus(error, ...statuses)) return undefined;
    throw error;
  }
}
