const WINDOW_MS = 10_000;
/** Bounds the memory that a flood from many addresses can take. */
const MOST_CALLERS = 50_000;

/** Allows each caller `limit` requests in each ten-second window. */
export class Throttle {
  readonly #counts = new Map<string, number>();
  #window = 0;

  constructor(
    private readonly limit: number,
    private readonly now: () => number,
  ) {}

  /** Whether the caller has reached the limit. This check does not count as a request. */
  isSpent(caller: string): boolean {
    return Math.floor(this.now() / WINDOW_MS) === this.#window && (this.#counts.get(caller) ?? 0) >= this.limit;
  }

  /** How long a caller who has reached the limit must wait. */
  secondsLeft(): number {
    return Math.ceil((WINDOW_MS - (this.now() % WINDOW_MS)) / 1000);
  }

  allows(caller: string): boolean {
    const window = Math.floor(this.now() / WINDOW_MS);
    if (window !== this.#window || this.#counts.size >= MOST_CALLERS) this.#counts.clear();
    this.#window = window;
    const count = (this.#counts.get(caller) ?? 0) + 1;
    this.#counts.set(caller, count);
    return count <= this.limit;
  }
}
