import type { ComponentChildren } from 'preact';
import { isAtOrUnder } from '../../../../lib/dotted-paths.ts';
import type { DeploymentBody, DiagramNode } from '../../../api/deployment/schema.ts';
import { Panel } from '../../components/layout.tsx';
import { Empty } from '../../components/states.tsx';
import { amount, counted, money } from '../../numbers.ts';
import { Details } from './details.tsx';
import { Diagram, wiringOf } from './diagram.tsx';
import { driftSummary } from './drift.tsx';
import { FindingTable, MachineTable, ResourceTable } from './tables.tsx';
import { pathOf, type View } from './view.ts';

const MOST_ROWS = 10;

function Figures({ deployment }: { deployment: DeploymentBody }) {
  const { machines, wantedMachines, resources, findings, cost } = deployment;
  const total = money(cost.monthly);
  const figures = {
    Machines:
      machines.total < wantedMachines
        ? `${amount(machines.total)} of ${amount(wantedMachines)}`
        : amount(machines.total),
    Resources: amount(resources.total),
    Drift: findings.total > 0 ? counted(findings.total, 'finding') : driftSummary(deployment),
    'Monthly estimate': total ? `${total}${cost.complete ? '' : ' or more'}` : 'Unknown',
  };
  return (
    <dl class="deployment-figures">
      {Object.entries(figures).map(([label, value]) => (
        <div key={label} class="panel">
          <dt>{label}</dt>
          <dd>{value}</dd>
        </div>
      ))}
    </dl>
  );
}

function NodeContents({ deployment, node }: { deployment: DeploymentBody; node: DiagramNode }) {
  const { name, machines, resources, findings } = deployment;
  // The lists are those of the node that was chosen before, until the server has answered.
  const own = <Row extends { node: string | null }>(rows: Row[]) =>
    rows.filter((row) => row.node !== null && isAtOrUnder(row.node, node.path)).slice(0, MOST_ROWS);
  const panel = (title: string, count: number, table: ComponentChildren) => {
    const tab = title.toLowerCase();
    const all = count > MOST_ROWS && <a href={pathOf(name, { tab, node: node.path })}>See all {amount(count)}</a>;
    return (
      count > 0 && (
        <Panel title={`${title} of ${node.path}`} count={count} actions={all} flush>
          {table}
        </Panel>
      )
    );
  };
  return (
    <>
      {panel('Drift', node.findings, <FindingTable rows={own(findings.items)} />)}
      {panel('Machines', node.machines, <MachineTable rows={own(machines.items)} />)}
      {panel('Resources', node.resources, <ResourceTable rows={own(resources.items)} />)}
    </>
  );
}

const NodeFacts = ({ node, edges }: { node: DiagramNode } & Pick<DeploymentBody, 'edges'>) => (
  <p class="small">
    <strong>{node.path}</strong> is on the broker {node.broker}
    {node.resources === 0 && ', and has no resources'}. {wiringOf(node.path, edges).map((sentence) => `${sentence}. `)}
  </p>
);

export function SummaryTab({ deployment, view }: { deployment: DeploymentBody; view: View }) {
  const { name, nodes, edges, stack } = deployment;
  const chosen = nodes.length === 1 ? nodes[0] : nodes.find(({ path }) => path === view.node);
  return (
    <>
      <Figures deployment={deployment} />
      <div class="deployment-columns">
        <div class="stack">
          <Panel title="Nodes" count={nodes.length} flush>
            {nodes.length === 0 ? (
              <Empty title="Nothing has been applied yet">
                The nodes appear with the first apply. <a href={pathOf(name, { tab: 'history' })}>See its runs</a>.
              </Empty>
            ) : (
              <>
                <Diagram deployment={deployment} chosen={chosen?.path} />
                <div class="diagram-footer stack tight" aria-live="polite">
                  {!stack && <p class="muted small">A plain cluster is one node, which holds all its machines.</p>}
                  {stack && chosen && <NodeFacts node={chosen} edges={edges} />}
                  {!chosen && <p class="muted small">Choose a node to see its wiring, machines and resources.</p>}
                  {!edges && nodes.length > 1 && (
                    <p class="muted small">The wiring between the nodes appears after the next deploy.</p>
                  )}
                </div>
              </>
            )}
          </Panel>
          {chosen && <NodeContents deployment={deployment} node={chosen} />}
        </div>
        <Details deployment={deployment} />
      </div>
    </>
  );
}
