import type { ComponentChildren } from 'preact';
import type { DeploymentBody } from '../../../api/deployment/schema.ts';
import { Blocks } from '../../components/blocks.tsx';
import { Panel } from '../../components/layout.tsx';
import { Time } from '../../components/time.tsx';
import { pathOf } from './view.ts';

/** Leaves out the entries that are empty. */
const Facts = ({ facts }: { facts: Record<string, ComponentChildren> }) => (
  <dl class="fields">
    {Object.entries(facts).map(
      ([label, value]) =>
        [value].flat().some(Boolean) && (
          <div key={label}>
            <dt>{label}</dt>
            <dd>{value}</dd>
          </div>
        ),
    )}
  </dl>
);

const links = (names: string[]) =>
  names.map((name) => (
    <div key={name}>
      <a href={pathOf(name)}>{name}</a>
    </div>
  ));

export function Details({ deployment }: { deployment: DeploymentBody }) {
  const { stack, brokers, region, tracking, endsAt, schedule, protectedBy, configuration } = deployment;
  const facts = {
    Stack: stack && `${stack.name} ${stack.version}`,
    Commit: deployment.commits.map(({ repository, ref, commit, subject, author }) => (
      <div key={commit}>
        <code title={commit}>{commit.slice(0, 7)}</code> <bdi>{subject}</bdi>
        <div class="detail">
          By <bdi>{author}</bdi>, on {ref} of {repository}
        </div>
      </div>
    )),
    Tracks: tracking && (
      <>
        <code>{tracking.branch}</code>, set by <bdi>{tracking.by}</bdi>
      </>
    ),
    Values: stack?.values,
    Inputs: Object.entries(stack?.inputs ?? {}).map(([key, value]) => (
      <div key={key}>
        <code>{`${key}=${value}`}</code>
      </div>
    )),
    Broker: brokers.join(', '),
    Region: region,
    Profiles: deployment.profiles.join(', '),
    'Open to everyone': deployment.publicPorts.join(', '),
    Uses: links(deployment.uses),
    'Used by': links(deployment.usedBy),
    Owner: <bdi>{deployment.owner.name}</bdi>,
    Lifetime: endsAt ? (
      <>
        {Date.parse(endsAt) > Date.now() ? 'Ends' : 'Ended'} <Time at={endsAt} />
        {protectedBy && ', but it is protected'}
      </>
    ) : (
      'Until it is destroyed'
    ),
    Schedule: schedule && (
      <>
        Stops at {schedule.stop} and starts at {schedule.start} ({schedule.zone})
        <div class="detail">
          Next {schedule.next.to} <Time at={schedule.next.at} />
        </div>
      </>
    ),
    Protection: protectedBy ? <bdi>Protected by {protectedBy}</bdi> : 'Not protected',
  };
  return (
    <div class="stack">
      <Panel title="Details">
        <Facts facts={facts} />
      </Panel>
      {configuration.length > 0 && (
        <Panel title="Configuration">
          <Blocks blocks={configuration} />
        </Panel>
      )}
    </div>
  );
}
