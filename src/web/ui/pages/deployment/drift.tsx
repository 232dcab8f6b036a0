import { CircleCheck, CircleHelp } from 'lucide-preact';
import type { DeploymentBody } from '../../../api/deployment/schema.ts';
import { Notice, Panel } from '../../components/layout.tsx';
import { Empty } from '../../components/states.tsx';
import { Time } from '../../components/time.tsx';
import { ActionButton } from './actions.tsx';
import { ListPanel } from './list-panel.tsx';
import { FindingTable } from './tables.tsx';

/** What can be said of a deployment without findings. Only a plan checks every resource. */
export function driftSummary({ drift: { error, unchecked, plannedAt, listedAt } }: DeploymentBody): string {
  if (error) return 'Check failed';
  if (!plannedAt && !listedAt) return 'Not checked';
  return plannedAt && unchecked.length === 0 ? 'No drift' : 'None found';
}

export function DriftTab({ deployment }: { deployment: DeploymentBody }) {
  const { name, drift, findings, actions } = deployment;
  const summary = driftSummary(deployment);
  const empty = (
    <Empty icon={summary === 'No drift' ? CircleCheck : CircleHelp} title={summary}>
      To compare it with the cloud now, an operator can send <code>drift check {name}</code>.
    </Empty>
  );
  return (
    <>
      <div class="drift-header row">
        <p class="muted">
          {drift.plannedAt
            ? ['A plan checked it ', <Time key="at" at={drift.plannedAt} />]
            : 'No plan has checked it since its last change'}
          {drift.listedAt && ['. Its machines were listed ', <Time key="at" at={drift.listedAt} />]}.
        </p>
        <div class="row">
          {actions
            .filter(({ group }) => group === 'drift')
            .map((action) => (
              <ActionButton key={action.command} action={action} />
            ))}
        </div>
      </div>
      <ListPanel deployment={deployment} list="findings" title="Findings" empty={empty}>
        <FindingTable rows={findings.items} />
      </ListPanel>
      {drift.unchecked.length > 0 && (
        <Panel title="Could not be checked" count={drift.unchecked.length}>
          <div class="stack tight">
            {drift.unchecked.map(({ resource, reason }) => (
              <Notice key={resource} tone="warning">
                The contents of <code>{resource}</code> were not checked. {reason}.
              </Notice>
            ))}
          </div>
        </Panel>
      )}
    </>
  );
}
