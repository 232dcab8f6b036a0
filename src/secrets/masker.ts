import { isContainer } from '../lib/json.ts';
import { encodingsOf, splitSecret } from './encodings.ts';
import {
  FRAGMENT_LENGTH,
  FragmentIndex,
  lastNonSpaceIndexes,
  mergeSpan,
  type Span,
  withoutSpace,
} from './fragments.ts';

export const MASK = '[secret]';

/** Shorter values would blank out ordinary words, and are no secret to begin with. */
const SHORTEST_SECRET = 4;
/** Terraform's prefix on each line of a provisioner's output. The prefix also splits a value that wraps over lines. */
const PROVISIONER_PREFIX = /^[^\n]{1,300}? \((?:local|remote)-exec\): /;
const MAX_PREFIXES = 1000;

/** Masks the secret values that a run has seen in all of the run's output. */
export class Masker {
  readonly #secrets = new Set<string>();
  readonly #fragments = new FragmentIndex();
  /** Encoded secrets that are shorter than a fragment. These are masked only when they appear whole. */
  readonly #short = new Set<string>();
  /** The first characters of each encoded secret. A line that ends with these may start a wrapped secret. */
  readonly #openings = new Set<string>();
  readonly #harmless: Set<string>;
  /** The last characters of the output so far, by provisioner prefix. */
  readonly #tails = new Map<string, string>();

  /** `names` are public. They stay readable even if a secret contains one, since an approver must see them. */
  constructor(names: string[] = []) {
    this.#harmless = new Set(names);
  }

  add(secrets: Iterable<string>): void {
    for (const secret of secrets) {
      if (secret.trim().length < SHORTEST_SECRET || this.#secrets.has(secret)) continue;
      this.#secrets.add(secret);
      for (const form of encodingsOf(secret)) this.#addEncoding(form);
      const { frame, inner } = splitSecret(secret);
      for (const text of frame) this.#harmless.add(text);
      this.add(inner);
    }
  }

  /** Keeps a public text readable, though a secret contains it, as a private key does its public key. */
  allow(text: string): void {
    this.#harmless.add(text);
  }

  /** Text that is already masked stays as it is. */
  mask(text: string): string {
    if (this.#secrets.size === 0) return text;
    return text
      .split(MASK)
      .map((part) => this.#hide(part, this.#spansIn(part), 0))
      .join(MASK);
  }

  /** Masks one line of streamed output. A secret that spans several lines is masked too. */
  maskLine(line: string): string {
    if (this.#secrets.size === 0) return line;
    const prefix = PROVISIONER_PREFIX.exec(line)?.[0] ?? '';
    const before = this.#tails.get(prefix) ?? '';
    const text = before + line.slice(prefix.length);

    const indexes = lastNonSpaceIndexes(text, FRAGMENT_LENGTH - 1);
    const tail = indexes.map((at) => text[at]).join('');
    if (this.#tails.size >= MAX_PREFIXES) this.#tails.clear();
    this.#tails.set(prefix, tail);

    const spans = this.#spansIn(text);
    const opening = indexes.find((_, skipped) => this.#openings.has(tail.slice(skipped)));
    if (opening !== undefined) spans.push([opening, text.trimEnd().length]);
    return this.mask(prefix) + this.#hide(text, spans, before.length);
  }

  /** Masks every string, key and number in a piece of data. A number that holds a secret becomes a string. */
  readonly maskAll = <T>(data: T): T => {
    if (Array.isArray(data)) return data.map(this.maskAll) as T;
    if (isContainer(data)) return Object.fromEntries(Object.entries(data).map(this.maskAll)) as T;
    if (typeof data !== 'string' && typeof data !== 'number') return data;
    const masked = this.mask(String(data));
    return masked === String(data) ? data : (masked as T);
  };

  #addEncoding(form: string): void {
    const packed = withoutSpace(form);
    if (packed.length >= FRAGMENT_LENGTH) this.#fragments.add(packed);
    else this.#short.add(form.trim());
    for (let length = SHORTEST_SECRET; length < FRAGMENT_LENGTH && length <= packed.length; length++) {
      this.#openings.add(packed.slice(0, length));
    }
  }

  #spansIn(text: string): Span[] {
    const spans = this.#fragments.findIn(text);
    for (const form of this.#short) {
      for (let at = text.indexOf(form); at >= 0; at = text.indexOf(form, at + 1)) spans.push([at, at + form.length]);
    }
    return spans;
  }

  /** Returns the text from index `from` onwards, with the spans masked. */
  #hide(text: string, spans: Span[], from: number): string {
    if (spans.length === 0) return text.slice(from);
    let masked = '';
    let copiedTo = from;
    for (const [start, end] of spans.sort((a, b) => a[0] - b[0]).reduce(mergeSpan, [])) {
      if (end <= from || (start >= from && this.#isHarmless(text.slice(start, end)))) continue;
      masked += text.slice(copiedTo, Math.max(start, from)) + MASK;
      copiedTo = end;
    }
    return masked + text.slice(copiedTo);
  }

  /** Whether the match is only a public name or a secret's non-secret structure, ignoring surrounding punctuation. */
  #isHarmless(matched: string): boolean {
    const trimmed = matched.replace(/^\W{1,4}|\W{1,4}$/g, '');
    const core = trimmed.length < SHORTEST_SECRET ? matched : trimmed;
    if (![...this.#harmless].some((text) => text.includes(core))) return false;
    return ![...this.#secrets].some((secret) => matched.includes(secret));
  }
}
