import type { Deployment } from '../deployments/deployment.ts';
import { NO_DRIFT } from '../deployments/drift/drift.ts';
import type { UserError } from '../lib/user-error.ts';
import { distinctPlaces, samePlace } from '../notifications/events.ts';
import type { Transaction } from '../store/transaction.ts';
import type { Job } from './job.ts';

/**
 * Records a failed check, and alerts once until a check succeeds again. If a person asked for the check, the run's
 * channel gets no alert, because the run's card already shows the failure.
 */
export function noteCheckFailure(
  { services, run }: Job,
  tx: Transaction,
  deployment: Deployment,
  error: UserError,
): void {
  const { name, broker, home, drift = NO_DRIFT } = deployment;
  const [problem, diagnosis] = [error.message.trim(), error.diagnosis];
  const announce = () => {
    const { places } = services.events.raise(tx, {
      broker,
      type: 'unchecked',
      subject: name,
      data: { deployment: name, problem },
    });
    return distinctPlaces([home, ...places])
      .filter((place) => !run.announced || !samePlace(place, run.place))
      .map((place) => services.notices.post(tx, place, { kind: 'blind', subject: name, problem, diagnosis }));
  };
  services.deployments.put(tx, {
    ...deployment,
    drift: { ...drift, error: { problem, notices: drift.error?.notices ?? announce() } },
  });
}
