import { HttpError } from '../../http/client.ts';
import { UserError } from '../../lib/user-error.ts';

/** Google reports a rate limit as a 403, not as a 429. */
export const isOverQuota = (status: number | undefined, text: string): boolean =>
  status === 403 && /rate.?limit|quota exceeded/i.test(text);

function explain(status: number, text: string): [cause: string, nextStep: string] {
  if (status < 400) return ['sent a redirect, which Muster does not follow', "Check any address in the broker's env."];
  // OAuth refuses most bad credentials with a 400.
  if (
    status === 401 ||
    (status === 400 && /invalid_(grant|client)|unauthorized_client|UnrecognizedClient/.test(text))
  ) {
    return [
      "does not accept the broker's credentials",
      "Renew them where the worker reads them, and check the worker's clock.",
    ];
  }
  if (status === 429 || text.includes('ThrottlingException') || isOverQuota(status, text)) {
    return ['is limiting requests', 'Try again later, or check for drift less often.'];
  }
  // AWS's JSON APIs deny with a 400.
  if (status === 403 || status === 404 || text.includes('AccessDeniedException')) {
    return [
      "does not let the broker's credentials see or do this",
      "Check the broker's settings, and the permissions on this cloud's page of the manual.",
    ];
  }
  return status < 500 ? ['refused the request', "Look in the cloud's console."] : ['is failing', 'Try again later.'];
}

/** `text` is the reply's body, shortened and with credentials masked. */
export function cloudHttpError(title: string, status: number, text: string): HttpError {
  const [cause, nextStep] = explain(status, text);
  return new HttpError(status, `${title} ${cause} (HTTP ${status}).`, nextStep, text);
}

/** The error for a power change that the cloud accepted and then failed to complete. */
export const powerChangeFailed = (title: string, machine: string, diagnosis = ''): UserError =>
  new UserError(
    `${title} could not turn ${machine} on or off.`,
    "Look at it in the cloud's console, and try again.",
    diagnosis,
  );
