import { Lock } from 'lucide-preact';
import type { ComponentChildren } from 'preact';
import type { DeploymentBody, FindingRow, MachineRow, ResourceRow } from '../../../api/deployment/schema.ts';
import { Badge } from '../../components/badge.tsx';
import { Time } from '../../components/time.tsx';
import { ActionButton, ActionMenu } from './actions.tsx';
import { CopyButton } from './copy.tsx';

function Table(props: { columns: string[]; hasActions?: boolean; children: ComponentChildren }) {
  return (
    <table class="table deployment-table">
      <thead>
        <tr>
          {props.columns.map((column) => (
            <th key={column}>{column}</th>
          ))}
          {props.hasActions && (
            <th>
              <span class="visually-hidden">Actions</span>
            </th>
          )}
        </tr>
      </thead>
      <tbody>{props.children}</tbody>
    </table>
  );
}

const Detail = ({ children }: { children: ComponentChildren }) =>
  children ? <div class="detail">{children}</div> : null;

const POWER = {
  running: <Badge tone="success">Running</Badge>,
  stopped: <Badge tone="info">Stopped</Badge>,
  gone: <Badge tone="failure">Gone</Badge>,
};

const Address = ({ kind, value }: { kind: string; value: string | null }) =>
  value ? (
    <div class="address">
      <span class="mono">{value}</span>
      <CopyButton text={value} />
      <span class="detail">{kind}</span>
    </div>
  ) : null;

function MachineState({ machine }: { machine: MachineRow }) {
  const { power, joined, joinError, tainted, silent, drifted, lastSeenAt } = machine;
  return (
    <>
      <div class="row">
        {POWER[power]}
        {joined === false && <Badge tone="warning">Not joined</Badge>}
        {tainted && <Badge tone="failure">Tainted</Badge>}
        {silent && <Badge tone="warning">Silent</Badge>}
        {drifted && <Badge tone="warning">Drifted</Badge>}
      </div>
      <Detail>
        {joined ? 'Joined' : joined === null ? "Made by the stack's own module" : joinError}
        {lastSeenAt && [', seen ', <Time key="seen" at={lastSeenAt} />]}
      </Detail>
      {tainted && (
        <details class="detail">
          <summary>
            The step "{tainted.step}" {tainted.problem}
          </summary>
          <pre>{tainted.output || 'It printed nothing.'}</pre>
        </details>
      )}
    </>
  );
}

export function MachineTable({ rows }: { rows: MachineRow[] }) {
  const hasActions = rows.some(({ actions }) => actions.length > 0);
  return (
    <Table columns={['Machine', 'State', 'Addresses', 'Size']} hasActions={hasActions}>
      {rows.map((machine) => (
        <tr key={machine.name}>
          <th scope="row">
            {machine.name}
            <Detail>{machine.instanceId}</Detail>
          </th>
          <td data-label="State">
            <MachineState machine={machine} />
          </td>
          <td data-label="Addresses">
            <Address kind="public" value={machine.publicIp} />
            <Address kind="private" value={machine.privateIp} />
          </td>
          <td data-label="Size">
            {machine.size}
            <Detail>{machine.zone}</Detail>
          </td>
          {hasActions && (
            <td class="row-actions">
              <ActionMenu actions={machine.actions} subject={machine.name} />
            </td>
          )}
        </tr>
      ))}
    </Table>
  );
}

export const ResourceTable = ({ rows }: { rows: ResourceRow[] }) => (
  <Table columns={['Resource', 'Id']}>
    {rows.map(({ address, id, tainted, drifted, items }) => (
      <tr key={address}>
        <th scope="row">
          <div class="row">
            <span class="mono">{address}</span>
            {tainted && <Badge tone="failure">Half made</Badge>}
            {drifted && <Badge tone="warning">Drifted</Badge>}
          </div>
          {items.map(({ kind, name, fields }, at) => (
            <Detail key={at}>
              {[`${kind} ${name}`, ...Object.entries(fields).map((field) => field.join(' '))].join(' · ')}
            </Detail>
          ))}
        </th>
        <td class="mono muted">{id}</td>
      </tr>
    ))}
  </Table>
);

export function FindingTable({ rows }: { rows: FindingRow[] }) {
  const hasActions = rows.some(({ actions }) => actions.length > 0);
  return (
    <Table columns={['Resource', 'Expected', 'Actual']} hasActions={hasActions}>
      {rows.map(({ resource, attribute, detail, expected, actual, snoozedUntil, actions }) => (
        <tr key={resource + detail}>
          <th scope="row">
            {resource}
            <Detail>{attribute ?? detail}</Detail>
            {snoozedUntil && (
              <Detail>
                Snooze ends <Time at={snoozedUntil} />
              </Detail>
            )}
          </th>
          {expected === null ? (
            <td colSpan={2}>{detail}</td>
          ) : (
            <>
              <td data-label="Expected">
                <code class="value tone-success">{expected}</code>
              </td>
              <td data-label="Actual">
                <code class="value tone-failure">{actual}</code>
              </td>
            </>
          )}
          {hasActions && (
            <td class="row-actions">
              {actions.map((action) => (
                <ActionButton key={action.command} action={action} subject={resource} />
              ))}
            </td>
          )}
        </tr>
      ))}
    </Table>
  );
}

/** Longer values are folded. */
const MOST_SHOWN = 400;

function OutputValue({ name, value }: { name: string; value: unknown }) {
  const text = typeof value === 'string' ? value : JSON.stringify(value ?? null, null, 2);
  return (
    <div class="output">
      {text.length > MOST_SHOWN ? (
        <details>
          <summary>{Array.isArray(value) ? `${value.length} items` : `${text.length} characters`}</summary>
          <pre>{text}</pre>
        </details>
      ) : (
        <pre>{text || '""'}</pre>
      )}
      <CopyButton text={text} what={name} />
    </div>
  );
}

export const OutputTable = ({ outputs }: Pick<DeploymentBody, 'outputs'>) => (
  <Table columns={['Name', 'Value']}>
    {Object.entries(outputs).map(([name, { value, sensitive }]) => (
      <tr key={name}>
        <th scope="row">{name}</th>
        <td>
          {sensitive ? (
            <span class="row muted">
              <Lock aria-hidden /> Sensitive, so it is hidden
            </span>
          ) : (
            <OutputValue name={name} value={value} />
          )}
        </td>
      </tr>
    ))}
  </Table>
);
