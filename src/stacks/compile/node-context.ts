import { brokerNamed } from '../../clouds/brokers.ts';
import { readSettings, type SettingValues } from '../../clouds/settings.ts';
import { fitTags, ownTags } from '../../clouds/tags.ts';
import { type Config, entryOf } from '../../config/config.ts';
import type { Path } from '../../config/problems.ts';
import { isAtOrUnder } from '../../lib/dotted-paths.ts';
import { suggest } from '../../lib/nearest.ts';
import { mapValues } from '../../lib/objects.ts';
import { listTerm, literal, quoted } from '../hcl.ts';
import type { NodeContext, NodePorts } from '../kinds/kind.ts';
import { providerTerm } from '../providers-file.ts';
import type { ProviderConfig } from '../revision.ts';
import { inputKey } from '../shared-values.ts';
import type { Vendor } from '../sources/vendor.ts';
import type { StackNode } from '../stack.ts';
import { FACTS_VARIABLE } from '../variable-names.ts';
import { CompileError } from './compilation.ts';
import type { Placement, Scope } from './scope.ts';
import { type Wire, type Wires, wiresOf } from './wiring.ts';

const WITH_MACHINES = ['cluster', 'terraform', 'module'];

/** Implements `NodeContext`, with extra members that Muster's built-in node kinds use. */
export class CompilerNodeContext implements NodeContext {
  readonly name: string;
  readonly path: string;
  readonly folder: string;
  readonly config: Config;
  readonly vendor: Vendor;
  /** The provider configurations that this node uses. */
  readonly accounts = new Set<ProviderConfig>();

  constructor(
    readonly scope: Scope,
    readonly node: StackNode,
  ) {
    this.name = node.name;
    this.path = [...scope.within, node.name].join('.');
    this.folder = scope.stack.folder;
    this.config = scope.build.config;
    this.vendor = scope.build.vendor;
  }

  /** Returns the full address, as shown in a plan, for an address in the module that contains this node. */
  fullAddress(address: string): string {
    return [...this.scope.within.map((name) => `module.${name}`), address].join('.');
  }

  refuse(path: Path, message: string): never {
    throw new CompileError(['nodes', this.name, ...path], message);
  }

  data(key: string): unknown {
    return this.node.data[key];
  }

  /** Evaluates a string that may refer to inputs. Refuses one whose value is not known before the plan. */
  textKnownBeforePlan(path: Path, written: string): string {
    const known = this.scope.knownBeforePlan(written);
    return known ? String(known.value) : this.refuse(path, 'must be known before the plan, so it can use only inputs.');
  }

  placement(written: { broker?: string[]; region?: string } = this.node, at: Path = []): Placement {
    const around = at.length > 0 ? this.placement() : this.scope.placement;
    const brokers = written.broker?.map((each) => this.textKnownBeforePlan([...at, 'broker'], each));
    const unknown = brokers?.find((each) => !entryOf(this.config.brokers, each));
    if (unknown !== undefined)
      this.refuse([...at, 'broker'], `names no broker. ${suggest(unknown, Object.keys(this.config.brokers))}`);
    const region = written.region && this.textKnownBeforePlan([...at, 'region'], written.region);
    return { brokers: brokers ?? around.brokers, region: region ?? (brokers ? undefined : around.region) };
  }

  get broker(): string {
    return this.placement().brokers[0] ?? '';
  }

  get deployment() {
    const { accounts, deployment } = this.scope.build;
    const cloud = accounts.cloudOf(this.broker);
    const tags = { ...fitTags(cloud, brokerNamed(this.config, this.broker).tags), ...ownTags(cloud, deployment) };
    return { name: `var.${FACTS_VARIABLE}.name`, id: `var.${FACTS_VARIABLE}.id`, tags: literal(tags) };
  }

  wires(takes?: NodePorts): Wires {
    return wiresOf(this.scope, this.node, takes);
  }

  terms(wires: Wires): Record<string, string> {
    return mapValues(wires, ({ value, path }) => this.scope.termOf(value, path));
  }

  inputs(takes?: NodePorts): Record<string, string> {
    return this.terms(this.wires(takes));
  }

  inputsForLater(): void {
    this.scope.afterApplyNodes.add(this.name);
    for (const [name, wire] of Object.entries(this.wires())) this.share(name, wire);
  }

  /** Adds a value to the shared output, so that the apply computes it and the worker can read it afterwards. */
  share(name: string, { value, path }: Wire): void {
    this.scope.shared[inputKey(this.path, name)] = { value, term: this.scope.termOf(value, path) };
  }

  useAccount(broker: string, settings: SettingValues, needsProvider: boolean): ProviderConfig {
    const account = this.scope.build.accounts.use(broker, settings, needsProvider);
    this.accounts.add(account);
    this.scope.accounts.add(account);
    return account;
  }

  providers(needed: string[], { brokers, region } = this.placement()): Record<string, string> {
    const { accounts } = this.scope.build;
    const terms: Record<string, string> = {};
    for (const broker of brokers) {
      const cloud = accounts.cloudOf(broker);
      const own = needed.filter((provider) => provider in cloud.providers && !(provider in terms));
      const { values, problems } = readSettings(cloud, region && cloud.settings.region ? { region } : {});
      for (const { message } of problems) this.refuse(['region'], message);
      const account = this.useAccount(broker, values, own.length > 0);
      for (const provider of own) terms[provider] = providerTerm(account, provider);
    }

    // Refuse a cloud's provider that has no broker. It would otherwise use whatever credentials the worker has.
    for (const cloud of needed.map((provider) => (provider in terms ? undefined : accounts.cloudWith(provider)))) {
      if (!cloud) continue;
      const fits = Object.keys(this.config.brokers).filter((name) => this.config.brokers[name]?.cloud === cloud.name);
      const remedy = fits.length > 0 ? `Use one of: ${fits.join(', ')}.` : 'Add such a broker to muster.yaml.';
      this.refuse([this.node.kind.name], `needs a broker on ${cloud.title}, and has ${brokers.join(', ')}. ${remedy}`);
    }
    return terms;
  }

  /** The addresses of the nodes in `depends_on`. */
  get dependencies(): string[] {
    const own = this.node.depends_on.flatMap((name) => {
      if (this.scope.afterApplyNodes.has(name))
        this.refuse(['depends_on'], `names ${name}, which runs only after the apply.`);
      return this.scope.compiledNodes.get(name)?.address ?? [];
    });
    return [...own, ...this.scope.awaited];
  }

  /**
   * Wraps an HCL expression so that it also depends on this node's dependencies. On a module that contains a cluster,
   * `depends_on` would defer the template's data sources whenever those nodes change, and so replace the machines.
   */
  afterDependencies(term: string): string {
    return this.dependencies.length > 0 ? `${listTerm([term, ...this.dependencies])}[0]` : term;
  }

  get dependsOn(): string | undefined {
    return this.dependencies.length > 0 ? listTerm(this.dependencies) : undefined;
  }

  attach(name: string, content: string): string {
    const file = ['templates', ...this.scope.within, name].join('/');
    this.scope.build.files[file] = content;
    return `"\${path.root}/${quoted(file).slice(1)}`;
  }

  hosts(key: string, names: string[]): string[] {
    return names.flatMap((name) => {
      const path = [...this.scope.within, name].join('.');
      const inside = this.scope.build.nodes.filter((node) => isAtOrUnder(node.path, path));
      const found = inside.filter(({ kind }) => WITH_MACHINES.includes(kind)).map((node) => node.path);
      // A node that failed to compile has already reported its own problem.
      const wasBuilt = this.scope.compiledNodes.has(name.replace(/\..*/, ''));
      if (found.length === 0 && wasBuilt) this.refuse([key], `names ${name}, which can have no machines.`);
      return found.length > 0 ? found : [path];
    });
  }
}
