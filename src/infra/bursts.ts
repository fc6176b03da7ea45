import { setImmediate } from 'node:timers/promises';
import { within } from './deadline.js';

/** Other work holds a lone call up only briefly. Each call that passes meanwhile makes the wait worth more. */
const WAIT_MS = { least: 3, perCall: 0.25, most: 10 };
/** A shorter turn of the event loop found nothing to do. */
const IDLE_TURN_MS = 0.1;
/** How long after their answers callers are expected back. */
const RETURN_MS = 4;
/** So many may be missing by chance, among callers who have nothing to do with each other. */
const AWAY_BY_CHANCE = 3;

let turn: Promise<void> | undefined;
let burst: Promise<void> | undefined;
let passed = 0;
/** Calls that have ended with no new one in their place, and calls that have begun since the last burst. */
const calls = { away: 0, lastEndedAt: -Infinity, joined: 0 };
let wake: (() => void) | undefined;

export function noteCallBegun(): void {
  calls.away = Math.max(calls.away - 1, 0);
  calls.joined++;
  wake?.();
}

export function noteCallEnded(): void {
  const now = performance.now();
  calls.away = now - calls.lastEndedAt < RETURN_MS ? calls.away + 1 : 1;
  calls.lastEndedAt = now;
}

/** Callers who were answered together tend to call again together, and the first would take a list and a commit alone. */
export const expectsCallers = () =>
  calls.away > calls.joined + AWAY_BY_CHANCE && performance.now() - calls.lastEndedAt < RETURN_MS;

/**
 * Resolves for all who wait, together, once this turn of the event loop has read its sockets. They then take each next
 * step side by side, while its code is in the processor's cache.
 */
export function endOfTurn(): Promise<void> {
  passed++;
  return (turn ??= setImmediate().then(() => void (turn = undefined)));
}

/**
 * Resolves when the event loop runs out of work and expects no more, or after a few milliseconds. A list or a commit
 * that waits for this is shared by more calls, and an idle replica waits one turn.
 */
export const endOfBurst = () => (burst ??= outlastBurst());

async function outlastBurst(): Promise<void> {
  const began = performance.now();
  passed = 0;
  for (let last = began; ; last = performance.now()) {
    await setImmediate();
    const now = performance.now();
    const isIdle = now - last <= IDLE_TURN_MS;
    if (expectsCallers() && now - began < WAIT_MS.most) {
      if (isIdle) await nextCallOrMillisecond();
    } else if (isIdle || now - began >= Math.min(WAIT_MS.least + passed * WAIT_MS.perCall, WAIT_MS.most)) break;
  }
  // Those who are still away are not waited for again.
  calls.away = calls.joined = 0;
  burst = undefined;
}

async function nextCallOrMillisecond(): Promise<void> {
  await within(1, new Promise<void>((resolve) => (wake = resolve)));
  wake = undefined;
}
