import { z } from 'zod';
import type { Deployment } from '../../deployments/deployment.ts';
import { Heartbeats } from '../../deployments/machines/heartbeats.ts';
import {
  authorizedKeysOf,
  identityOf,
  type JoiningMachine,
  joinDigest,
  joinExtras,
} from '../../deployments/machines/join-script.ts';
import { joinedMachine, withMachine } from '../../deployments/machines/joined.ts';
import { hasValidJoinToken } from '../../deployments/machines/pending-joins.ts';
import { hashOf, type MachineTokenKind, type MachineTokens } from '../../deployments/machines/tokens.ts';
import { factLines, parseFacts, parseMetadata } from '../../engines/ansible/facts.ts';
import { scriptFailure } from '../../engines/ansible/reasons.ts';
import { scriptVariables } from '../../engines/ansible/script-variables.ts';
import { correctRuns } from '../../runs/late-joins.ts';
import type { Services } from '../../runs/services.ts';
import { joinScript } from '../../stacks/cluster/join-scripts.ts';
import { clusterWith } from '../../stacks/parts.ts';
import type { Transaction } from '../../store/transaction.ts';
import { EarlyReply, MALFORMED, NOT_YET, REFUSED, type Reply, SCRIPT_FAILED } from './replies.ts';

/** A request whose machine token was issued for that machine. JoinService checks that it is still valid. */
export interface JoinRequest {
  machine: string;
  token: string;
  kind: MachineTokenKind;
  body: string;
}

type Authenticated = JoiningMachine & { deployment: Deployment };

const reportTrailer = z.object({
  hostKey: z.string().regex(/^(ssh-(ed25519|rsa)|ecdsa-sha2-nistp\d{3}) [A-Za-z0-9+/]{40,3000}={0,2}$/),
  receipt: z.string().regex(/^[A-Za-z0-9+/]{43}= [0-9a-f]{64}( [0-9a-f]{16})?$/),
});

/** Handles machines' requests to the join endpoint. All of its data is in Redis, so any bot can serve any request. */
export class JoinService {
  readonly #heartbeats: Heartbeats;
  #lastReport: Promise<unknown> = Promise.resolve();

  constructor(
    private readonly services: Services,
    private readonly tokens: MachineTokens,
  ) {
    this.#heartbeats = new Heartbeats(services.store);
  }

  async script(call: JoinRequest): Promise<Reply> {
    const joining = await this.#authenticate(call);
    const secret = call.kind === 'heartbeat' ? call.token : await this.tokens.issue('heartbeat', call.machine);
    const variables = scriptVariables({
      identity: identityOf(joining),
      authorizedKeys: authorizedKeysOf(joining),
      user: joining.cluster.ssh.user,
      extras: joinExtras(this.services.config(), joining, secret, await this.tokens.forRunner(joining.machine)),
    });
    return { status: 200, text: joinScript(variables) };
  }

  /** Records a report. Reports run one at a time, since concurrent writes to one deployment would mostly conflict. */
  report(call: JoinRequest): Promise<Reply> {
    const reply = this.#lastReport.then(() => this.services.store.transact((tx) => this.#record(call, tx)));
    this.#lastReport = reply.catch(() => {});
    return reply;
  }

  heartbeat(call: JoinRequest): Promise<Reply> {
    return this.services.store.transact(async (tx) => {
      const beat = await this.#heartbeatOf(call, tx);
      this.#heartbeats.put(tx, call.machine, { ...beat, seenAt: this.services.now() });
      return { status: beat.outdated ? 205 : 204 };
    });
  }

  async #record(call: JoinRequest, tx: Transaction): Promise<Reply> {
    const joining = await this.#authenticate(call, tx);
    const lines = factLines(call.body);
    if (lines.error) return this.#recordError(joining, scriptFailure(lines.error), tx);
    const facts = parseFacts(call.body);
    const trailer = reportTrailer.safeParse(lines).data;
    if (!facts || !trailer) throw new EarlyReply(MALFORMED);

    const [digest = '', hash = '', keys = ''] = trailer.receipt.split(' ');
    const { hostKey } = trailer;
    const machine = joinedMachine(joining, {
      by: 'cloud-init',
      digest,
      keys,
      hostKey,
      facts,
      metadata: parseMetadata(call.body),
    });
    this.services.deployments.put(tx, withMachine(joining.deployment, machine));
    this.#heartbeats.put(tx, machine.name, {
      instanceId: machine.instanceId,
      hash: call.kind === 'token' ? hash : hashOf(call.token),
      seenAt: this.services.now(),
      outdated: digest !== joinDigest(joining) || Boolean(machine.keysOutdated),
    });
    await correctRuns(this.services, tx, joining.machine.failedRuns ?? [], machine);
    return { status: 204 };
  }

  /** Records the join script's error. The join token stays valid, because the machine will retry. */
  async #recordError({ deployment, machine }: Authenticated, scriptError: string, tx: Transaction): Promise<Reply> {
    // If a run has already marked the join-up as failed, the script's error replaces that run's vaguer reason.
    const joinError = machine.joinError && scriptError;
    if (machine.scriptError === scriptError && machine.joinError === joinError) return SCRIPT_FAILED;
    const failed = { ...machine, scriptError, joinError };
    this.services.deployments.put(tx, withMachine(deployment, failed));
    await correctRuns(this.services, tx, machine.failedRuns ?? [], failed);
    return SCRIPT_FAILED;
  }

  async #authenticate(call: JoinRequest, tx?: Transaction): Promise<Authenticated> {
    const { deployments, now } = this.services;
    const deployment = await deployments.withMachine(call.machine, tx);
    const machine = deployment?.machines.find(({ name }) => name === call.machine);

    if (call.kind === 'token') {
      const pendingToken = deployment?.invitations?.[call.machine];
      if (pendingToken?.hash !== hashOf(call.token)) throw new EarlyReply(REFUSED);
      if (!pendingToken.started) throw new EarlyReply(NOT_YET);
      if (!machine || !hasValidJoinToken(deployment?.invitations, machine, now())) throw new EarlyReply(REFUSED);
    } else {
      const { outdated, instanceId } = await this.#heartbeatOf(call, tx);
      if (!outdated || instanceId !== machine?.instanceId) throw new EarlyReply(REFUSED);
    }
    const revision = deployment && (await deployments.revisions.get(deployment.id, tx));
    const cluster = revision && clusterWith(revision, call.machine);
    if (!deployment || !machine || !cluster) throw new EarlyReply(REFUSED);
    return { deployment, cluster, machine };
  }

  async #heartbeatOf({ machine, token }: JoinRequest, tx?: Transaction) {
    const beat = await this.#heartbeats.get(machine, tx);
    if (beat?.hash === hashOf(token)) return beat;
    throw new EarlyReply(REFUSED);
  }
}
