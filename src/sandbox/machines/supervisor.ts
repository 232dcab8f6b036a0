import { mkdir, readdir } from 'node:fs/promises';
import { join } from 'node:path';
import { isDeepStrictEqual } from 'node:util';
import type { Logger } from 'pino';
import type { Ports } from '../ports.ts';
import { boot } from './boot.ts';
import { makeDisk, removeDisk } from './disk.ts';
import type { SandboxHost } from './host.ts';
import { type Instance, isMachineAddress } from './instance.ts';
import { serveMetadata } from './metadata.ts';

export interface MachineSupervisorOptions {
  /** Holds one folder per cloud, and in that one disk per instance. */
  folder: string;
  host: SandboxHost;
  ports: Pick<Ports, 'ssh' | 'metadata'>;
  log: Logger;
}

/** Keeps a machine running for each running instance, and a disk for each that exists. */
export class MachineSupervisor {
  private readonly reported = new Map<string, Instance[]>();
  /** By the path of their disk. */
  private readonly running = new Map<string, { cloud: string; stop(): Promise<unknown> }>();
  private work = Promise.resolve();
  private stopped = false;

  constructor(private readonly options: MachineSupervisorOptions) {}

  /**
   * Reconciles machines with a cloud's full list of instances. A cloud's disks are not touched before its first list.
   */
  setInstances(cloud: string, instances: Instance[]): Promise<void> {
    if (isDeepStrictEqual(this.reported.get(cloud), instances)) return this.work;
    this.reported.set(cloud, instances);
    this.work = this.work.then(async () => {
      if (this.stopped || this.reported.get(cloud) !== instances) return;
      await this.reconcile(cloud, instances).catch((err) =>
        this.options.log.error({ err }, `The machines of ${cloud} could not be updated to match its instances.`),
      );
    });
    return this.work;
  }

  async stop(): Promise<void> {
    this.stopped = true;
    await this.work;
    await Promise.all([...this.running.values()].map(({ stop }) => stop()));
  }

  private async reconcile(cloud: string, instances: Instance[]): Promise<void> {
    const folder = join(this.options.folder, cloud);
    const existing = new Map(instances.map((each) => [join(folder, each.id), each]));
    const wanted = new Map([...existing].filter(([, each]) => each.running && isMachineAddress(each.address)));

    // Machines stop first, as a new one may have the address of an old one.
    const unwanted = [...this.running].filter(([disk, machine]) => machine.cloud === cloud && !wanted.has(disk));
    for (const [disk] of unwanted) this.running.delete(disk);
    await Promise.all(unwanted.map(([, { stop }]) => stop()));

    await mkdir(folder, { recursive: true });
    const missing = [...wanted].filter(([disk]) => !this.running.has(disk));
    await Promise.all(missing.map(([disk, instance]) => this.start(cloud, disk, instance)));

    const disks = (await readdir(folder)).map((name) => join(folder, name));
    await Promise.all(disks.filter((disk) => !existing.has(disk)).map(removeDisk));
  }

  private async start(cloud: string, disk: string, instance: Instance): Promise<void> {
    const { host, ports, log } = this.options;
    try {
      await makeDisk(disk, instance, host);
      const stopMetadata = await serveMetadata(instance, ports.metadata);
      const metadata = `http://${instance.address}:${ports.metadata}`;
      const service = boot({ instance, disk, host, port: ports.ssh, metadata }, log);
      this.running.set(disk, { cloud, stop: () => Promise.all([service.stop(), stopMetadata()]) });
      await service.ready;
    } catch (err) {
      log.error({ err }, `The machine ${instance.name} did not start.`);
    }
  }
}
