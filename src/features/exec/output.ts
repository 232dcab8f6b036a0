import { stripVTControlCharacters } from 'node:util';
import { TOKEN_SECRET } from '../../deployments/machines/tokens.ts';
import { FRAGMENT_LENGTH } from '../../secrets/fragments.ts';
import { MASK, type Masker } from '../../secrets/masker.ts';

/** How many characters of output are kept. */
const MOST = { machine: 64_000, run: 1_000_000 };

const UNPRINTABLE = /(?![\t\n])[\p{Cc}\p{Cs}\p{Bidi_Control}\p{Zl}\p{Zp}]/gu;
const PRIVATE_KEY = /(-----BEGIN [A-Z ]*PRIVATE KEY[A-Z ]*-----).*?(-----END |$)/gs;

/** What a command prints on one machine. It keeps the start and the end, however much there is. */
export class CapturedOutput {
  readonly #half: number;
  #head = '';
  #tail = '';
  #length = 0;
  #isInKey = false;

  /** The run's machines share its limit. */
  constructor(machines: number) {
    this.#half = Math.floor(Math.min(MOST.machine, MOST.run / machines) / 2);
  }

  add(line: string): void {
    // Escape codes go first, since a tool such as grep may colour the middle of a secret.
    const text = this.#withoutKeys(`${stripVTControlCharacters(line)}\n`).replace(TOKEN_SECRET, MASK);
    const room = this.#half - this.#head.length;
    this.#length += text.length;
    if (room > 0) this.#head += text.slice(0, room);
    this.#tail += room > 0 ? text.slice(room) : text;
    if (this.#tail.length > 2 * this.#half) this.#tail = this.#tail.slice(-this.#half);
  }

  /** Masks private keys before the output is cut, since a cut may remove the line that marks a key's start. */
  #withoutKeys(line: string): string {
    const start = this.#isInKey ? line.indexOf('-----END ') : 0;
    if (start < 0) return '';
    this.#isInKey = false;
    return line.slice(start).replace(PRIVATE_KEY, (_, begin: string, end: string) => {
      this.#isInKey = !end;
      return `${begin}\n${MASK}\n${end}`;
    });
  }

  /** Returns the output as masked, printable text. */
  text(masker: Masker): string {
    const [head, tail] = [this.#head, this.#tail.slice(-this.#half)];
    const isWhole = head.length + this.#tail.length === this.#length && tail === this.#tail;
    // The masker cannot recognise the few characters of a secret that a cut leaves, so the edges are dropped too.
    const parts = isWhole
      ? [masker.mask(head + tail)]
      : [
          masker.mask(head).slice(0, -FRAGMENT_LENGTH),
          `… ${this.#length - head.length - tail.length + 2 * FRAGMENT_LENGTH} characters left out …`,
          masker.mask(tail).slice(FRAGMENT_LENGTH),
        ];
    return parts.join('\n').replace(UNPRINTABLE, '\ufffd').trimEnd();
  }
}
