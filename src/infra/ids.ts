import { randomUUID } from 'node:crypto';
import { perMillisecond } from './memo.js';

/** An id that says what it names. The time comes first, so that ids sort by age and their indexes grow at one end. */
export function newId(kind: 'grant' | 'consent' | 'req' | 'key' | 'hook' | 'msg' | 'recall'): string {
  const random = randomUUID();
  return `${kind}_${Date.now().toString(36)}${random.slice(0, 8)}${random.slice(24)}`;
}

/** In the id of each call that this process takes. */
export const PROCESS_TAG = randomUUID().slice(0, 8);

/** Writing a time in base 36 showed in the profile. */
const startOfCallId = perMillisecond((time) => `${firstCallIdAt(time)}${PROCESS_TAG}`);

export const newCallId = () => startOfCallId() + randomUUID().slice(24);

/** Sorts before the id of every call that began at that time or later, and after all others. */
export const firstCallIdAt = (time: number) => `call_${time.toString(36)}`;

/** For SQL's LIKE. */
export const callIdPattern = (tag: string) => `%${tag}${'_'.repeat(12)}`;
