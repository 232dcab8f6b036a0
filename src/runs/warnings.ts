import { z } from 'zod';
import type { TerraformWarning } from '../engines/terraform/events.ts';
import { oneLine } from '../lib/words.ts';

const warningGroup = z.object({
  isCheck: z.boolean(),
  /** A check's name, or a warning's summary. */
  title: z.string(),
  detail: z.string(),
  /** Where it was first seen, and in how many places in all. */
  where: z.string(),
  places: z.number(),
});
export type WarningGroup = z.infer<typeof warningGroup>;

/** Failed `check` blocks, and then Terraform's other warnings. `unlisted` counts the groups that are only in the log. */
export const warnings = z.object({ groups: z.array(warningGroup), unlisted: z.number() });
type Warnings = z.infer<typeof warnings>;

const MOST = { checks: 20, others: 5 };
const LONGEST_TEXT = 300;
const CHECK_FAILED = 'Check block assertion failed';
/** The first is no fault, the card already lists what a plan forgets, and a roll sets its own targets. */
const UNHELPFUL =
  /^(Check block assertion known after apply|Some objects will no longer be managed|Resource targeting is in effect|Applied changes may be incomplete)/;

/** Collects the warnings of a run's plan and apply. They inform people, and are no part of the proposal. */
export class WarningLog {
  /** Whether Muster wrote a file, so that the team cannot act on a warning about it. */
  isGenerated: (file: string) => boolean = () => false;
  readonly #groups = new Map<string, Omit<WarningGroup, 'places'> & { seenAt: Set<string> }>();
  #earlier: Warnings;

  /** `earlier` are those of the plan, if the run has waited since. */
  constructor(earlier: Warnings = { groups: [], unlisted: 0 }) {
    this.#earlier = earlier;
  }

  add({ summary, detail, file, where, block }: TerraformWarning): void {
    // An error in a check's own data source is reported as a warning too.
    const check = /^check "(.+)"$/.exec(block)?.[1];
    const isCheck = check !== undefined || summary === CHECK_FAILED;
    // The team can act on a deprecated variable of its module, though the call that sets it is generated.
    const isOfModule = block.startsWith('module "') && /deprecated/i.test(summary);
    const isOurs = file !== undefined && this.isGenerated(file) && !isOfModule;
    if (UNHELPFUL.test(summary) || (isOurs && !isCheck)) return;

    const group = isCheck
      ? { isCheck, title: check ?? where, detail: summary === CHECK_FAILED ? detail : `${summary}. ${detail}`, where }
      : { isCheck, title: summary, detail: detail.split('\n\n')[0] ?? '', where };
    const known = this.#groups.get(keyOf(group)) ?? { ...group, seenAt: new Set<string>() };
    known.seenAt.add(where || detail);
    this.#groups.set(keyOf(group), known);
  }

  /** An apply evaluates every check again, so one that failed in the plan may now pass. */
  forgetChecks(): void {
    for (const [key, { isCheck }] of this.#groups) if (isCheck) this.#groups.delete(key);
    this.#earlier = { ...this.#earlier, groups: this.#earlier.groups.filter(({ isCheck }) => !isCheck) };
  }

  /** Text is masked before it is cut, since a part of a secret might not be recognised. */
  summary(mask: (text: string) => string): Warnings | undefined {
    const shown = (text: string) => oneLine(mask(text)).replace(new RegExp(`^(.{${LONGEST_TEXT}}).+`, 'u'), '$1…');
    const own = [...this.#groups.values()].map(({ isCheck, title, detail, where, seenAt }) => ({
      ...{ isCheck, title: shown(title), detail: shown(detail), where: shown(where) },
      places: seenAt.size,
    }));
    const all = [...new Map([...this.#earlier.groups, ...own].map((each) => [keyOf(each), each])).values()];
    const groups = [
      ...all.filter(({ isCheck }) => isCheck).slice(0, MOST.checks),
      ...all.filter(({ isCheck }) => !isCheck).slice(0, MOST.others),
    ];
    const unlisted = Math.max(this.#earlier.unlisted, all.length - groups.length);
    return groups.length > 0 ? { groups, unlisted } : undefined;
  }
}

/** Terraform itself groups warnings by their summary. */
const keyOf = ({ isCheck, title, detail }: Pick<WarningGroup, 'isCheck' | 'title' | 'detail'>): string =>
  isCheck ? `check ${title} ${detail}` : title;
