import './deployment.css';
import { ShieldCheck } from 'lucide-preact';
import { useState } from 'preact/hooks';
import { useLocation } from 'preact-iso/router';
import type { Action, DeploymentBody } from '../../../api/deployment/schema.ts';
import { useApi } from '../../api.ts';
import { Badge } from '../../components/badge.tsx';
import { CommandDialog } from '../../components/command-dialog.tsx';
import { withQuery } from '../../components/filters.tsx';
import { PageHeader, Panel } from '../../components/layout.tsx';
import { Empty, Loaded } from '../../components/states.tsx';
import { Time } from '../../components/time.tsx';
import { useEveryMinute } from '../../every-minute.ts';
import { amount } from '../../numbers.ts';
import { RunList } from '../history/run-list.tsx';
import { HeaderActions } from './actions.tsx';
import { DriftTab } from './drift.tsx';
import { ListPanel } from './list-panel.tsx';
import { Notices } from './notices.tsx';
import { SummaryTab } from './summary.tsx';
import { MachineTable, OutputTable, ResourceTable } from './tables.tsx';
import { ActContext, pathOf, type View } from './view.ts';

type Props = { deployment: DeploymentBody; view: View };

const historyPath = (deployment: string) => withQuery('/history', { deployment });

function Tabs({ deployment: { name, machines, resources, outputs, findings }, view }: Props) {
  const counts = {
    Summary: 0,
    Machines: machines.total,
    Resources: resources.total,
    Outputs: Object.keys(outputs).length,
    Drift: findings.total,
    History: 0,
  };
  return (
    <nav class="deployment-tabs" aria-label="Deployment">
      {Object.entries(counts).map(([label, count], at) => {
        const tab = at > 0 ? label.toLowerCase() : undefined;
        return (
          <a key={label} href={pathOf(name, { tab })} aria-current={tab === view.tab ? 'page' : undefined}>
            {label} {count > 0 && <span class="count">{amount(count)}</span>}
          </a>
        );
      })}
    </nav>
  );
}

const NoneYet = ({ name, what }: { name: string; what: string }) => (
  <Empty title={`${name} has no ${what}`}>
    If you expected some, <a href={pathOf(name, { tab: 'history' })}>see how its last run ended</a>.
  </Empty>
);

const MachinesTab = ({ deployment }: Props) => (
  <ListPanel
    deployment={deployment}
    list="machines"
    title="Machines"
    empty={<NoneYet name={deployment.name} what="machines" />}
  >
    <MachineTable rows={deployment.machines.items} />
  </ListPanel>
);

const ResourcesTab = ({ deployment }: Props) => (
  <ListPanel
    deployment={deployment}
    list="resources"
    title="Resources"
    empty={<NoneYet name={deployment.name} what="resources" />}
  >
    <ResourceTable rows={deployment.resources.items} />
  </ListPanel>
);

const OutputsTab = ({ deployment: { name, outputs } }: Props) => (
  <Panel title="Outputs" flush>
    {Object.keys(outputs).length > 0 ? (
      <OutputTable outputs={outputs} />
    ) : (
      <Empty title={`${name} has no outputs`}>
        List them under <code>outputs</code> in its stack, and deploy it again.
      </Empty>
    )}
  </Panel>
);

const HistoryTab = ({ deployment: { name } }: Props) => (
  <Panel title="Runs" actions={<a href={historyPath(name)}>Filter its history</a>} flush>
    <RunList deployment={name} />
  </Panel>
);

const TABS = new Map([
  ['machines', MachinesTab],
  ['resources', ResourcesTab],
  ['outputs', OutputsTab],
  ['drift', DriftTab],
  ['history', HistoryTab],
]);

function Header({ deployment }: Pick<Props, 'deployment'>) {
  const { name, status, tone, stack, brokers, owner, createdAt, protectedBy, actions } = deployment;
  const badges = (
    <>
      <Badge tone={tone}>{status.replace(/^./, (letter) => letter.toUpperCase())}</Badge>
      {protectedBy && (
        <span class="badge tone-info">
          <ShieldCheck aria-hidden />
          Protected
        </span>
      )}
    </>
  );
  const readOnly = <span class="muted small">Your role can view this deployment, but not change it.</span>;
  return (
    <PageHeader
      title={name}
      badge={badges}
      actions={actions.length > 0 ? <HeaderActions actions={actions} /> : readOnly}
    >
      {stack ? `Stack ${stack.name} ${stack.version}` : 'Cluster'} on {brokers.join(', ')}, created by{' '}
      <bdi>{owner.name}</bdi> <Time at={createdAt} />
    </PageHeader>
  );
}

const Missing = ({ name }: { name: string }) => (
  <>
    <PageHeader title={name} />
    <div class="panel">
      <Empty title="There is no such deployment">
        It was destroyed, or it never existed. Any runs that it had are in <a href={historyPath(name)}>its history</a>.
        The <a href="/">overview</a> lists the deployments that exist.
      </Empty>
    </div>
  </>
);

export function DeploymentPage({ name }: { name: string }) {
  const { query } = useLocation();
  const tab = TABS.has(query.tab ?? '') ? query.tab : undefined;
  const filter = { node: query.node, search: query.search, page: /^[1-9]\d{0,5}$/.exec(query.page ?? '')?.[0] };
  const resource = useApi<DeploymentBody>(pathOf(name, filter), { live: { deployment: name }, keep: true });
  // A heartbeat or a failed scan writes no change, so no event tells of it.
  useEveryMinute(resource.reload);
  const [asked, setAsked] = useState<{ action: Action; subject: string }>();
  const [view, Tab] = [{ tab, ...filter }, TABS.get(tab ?? '') ?? SummaryTab];

  if (resource.error?.status === 404) return <Missing name={name} />;
  return (
    <ActContext.Provider value={(action, subject = name) => setAsked({ action, subject })}>
      {!resource.data && <PageHeader title={name} />}
      <Loaded resource={resource} what="the deployment">
        {(deployment) => (
          <>
            <Header deployment={deployment} />
            <Notices deployment={deployment} />
            <Tabs deployment={deployment} view={view} />
            <Tab deployment={deployment} view={view} />
          </>
        )}
      </Loaded>
      {asked && (
        <CommandDialog
          label={asked.action.label}
          title={`${asked.action.label}: ${asked.subject}`}
          command={asked.action.command}
          fields={asked.action.fields}
          asksReason={false}
          style={asked.action.group === 'destructive' ? 'danger' : 'primary'}
          onDone={resource.reload}
          onClose={() => setAsked(undefined)}
        >
          <p>{asked.action.description.replace(/\.?$/, '.')}</p>
        </CommandDialog>
      )}
    </ActContext.Provider>
  );
}
