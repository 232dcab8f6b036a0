import { isUnjoined, type Machine } from '../../deployments/machines/machines.ts';
import { leftAlone, type MachineFault, type Remedy, type Repair } from '../../deployments/remedies.ts';
import { timeSpan } from '../../lib/words.ts';

/** The observed health of one machine. Whatever could not be checked is left out. */
export interface MachineHealth {
  machine: Machine;
  power?: 'running' | 'stopped' | 'changing' | 'gone';
  /** The machine's IP address in the cloud differs from the recorded address. */
  moved?: boolean;
  /** `true` if the login succeeded, or else why it failed. */
  login?: true | string;
  heartbeat?: { quietMs: number; silent: boolean };
  /** A step or a playbook that has not yet run on the machine. */
  lacks?: string;
}

const FIRST_REPAIR: Record<MachineFault, Repair> = {
  gone: 'create',
  stopped: 'start',
  unreachable: 'join',
  unjoined: 'join',
  tainted: 'steps',
  unconfigured: 'steps',
  silent: 'join',
  outdated: 'join',
};

/** Returns the machine's most severe fault and the reason for it. */
export function machineFaultOf({
  machine,
  power,
  login,
  heartbeat,
  lacks,
}: MachineHealth): [MachineFault, reason: string] | undefined {
  const { instanceId, stopped, stoppedBySchedule, tainted, joinError } = machine;
  if (power === 'gone') return ['gone', `The cloud no longer has ${instanceId}.`];
  if (stopped || power === 'changing') return undefined;
  if (power === 'stopped')
    return ['stopped', stoppedBySchedule ? 'Its scheduled start failed.' : 'It was switched off outside Muster.'];
  if (typeof login === 'string') return ['unreachable', login];
  if (isUnjoined(machine)) return ['unjoined', joinError ?? 'Its join-up never ended.'];
  if (tainted) return ['tainted', `The step "${tainted.step}" ${tainted.problem}.`];
  if (lacks) return ['unconfigured', `It has not had ${lacks}.`];
  if (heartbeat?.silent) return ['silent', `Its last heartbeat was ${timeSpan(heartbeat.quietMs)} ago.`];
  return machine.keysOutdated ? ['outdated', 'It has missed a change of personal keys.'] : undefined;
}

/** Returns whether any machine on the same broker responds. If none does, the fault may not be in this machine. */
function anyPeerResponds({ machine, heartbeat }: MachineHealth, all: MachineHealth[]): boolean {
  const shouldCall = heartbeat?.silent || isUnjoined(machine);
  return all
    .filter((each) => each.machine.broker === machine.broker && each.power !== 'gone' && each.power !== 'stopped')
    .some((each) => each.login === true || (shouldCall && each.heartbeat?.silent === false));
}

/** Returns, for each faulty machine, the least disruptive repair that has not already failed. */
export function planRepairs(
  all: MachineHealth[],
  deployment: { name: string; isProtected: boolean; isAutomatic?: boolean },
): Remedy[] {
  return all.flatMap((health): Remedy | [] => {
    const [ailment, reason] = machineFaultOf(health) ?? [];
    if (!ailment || !reason) return [];
    const { name, foreign, unhealed, cutOff } = health.machine;
    const beyondReach = ailment === 'unreachable' || ailment === 'stopped';
    const remedy = { machine: name, ailment, reason, beyondReach, repair: FIRST_REPAIR[ailment] };

    if (deployment.isAutomatic && cutOff?.length && ailment !== 'gone')
      return leftAlone(
        remedy,
        `A step or playbook was cut off there. Check what it did, then: heal ${deployment.name}`,
      );
    if (health.moved && ailment === 'unreachable') return { ...remedy, remark: 'It has a new address.' };
    if (foreign && ailment === 'unreachable')
      return leftAlone(remedy, `It belongs to one of the stack's own modules. Try: drift check ${deployment.name}`);
    if (ailment === 'unreachable' && !anyPeerResponds(health, all)) {
      const ifDead = `If the machine is dead: machine replace ${name} skip_steps=true`;
      return leftAlone(remedy, `No other machine answers, so the fault may be in the worker's network. ${ifDead}`);
    }
    // A playbook fails for all its hosts together, which is no reason to replace any.
    if (unhealed !== ailment || foreign || ['gone', 'unconfigured', 'outdated'].includes(ailment)) return remedy;
    return deployment.isProtected
      ? { ...remedy, remark: `That has failed before, but ${deployment.name} is protected, so it is not replaced.` }
      : { ...remedy, repair: 'replace', remark: 'A lighter repair has failed.' };
  });
}
