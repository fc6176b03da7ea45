import { Splicer } from './splicer.js';

/** Stand-ins count down from here. They are small integers, which take no memory of their own. */
const FIRST = -1_000_000_000;
/** Short spellings are few, and they are the ones that a text can hold by the million. */
const MAX_SHARED_LENGTH = 5;

export const isStandIn = (number: number) => number <= FIRST;

/** A JSON text in which some numbers give way to stand-ins, so that JSON.parse can't round them. */
export class StandIns<T> extends Splicer {
  private readonly values: T[] = [];
  private readonly shared = new Map<string, string>();

  setAside(at: number, digits: string, value: T): void {
    let standIn = this.shared.get(digits);
    if (standIn === undefined) {
      standIn = String(FIRST - this.values.length);
      this.values.push(value);
      if (digits.length <= MAX_SHARED_LENGTH) this.shared.set(digits, standIn);
    }
    this.replace(at, at + digits.length, standIn);
  }

  valueFor(standIn: number): T {
    return this.values[FIRST - standIn]!;
  }
}
