import { setTimeout as sleep } from 'node:timers/promises';
import { afterEach, beforeEach, expect, test, vi } from 'vitest';
import { endOfBurst, noteCallBegun, noteCallEnded } from './bursts.js';

let now = 0;

// The clock stands still unless a test moves it, so a burst that waits does so for good.
beforeEach(async () => {
  now += 1000;
  vi.spyOn(performance, 'now').mockImplementation(() => now);
  await endOfBurst();
});
afterEach(() => vi.restoreAllMocks());

const times = (count, action) => Array.from({ length: count }, action);
const waits = (burst) => Promise.race([burst.then(() => false), sleep(20, true)]);

test('the first caller to come back waits for about half of those who were answered with it', async () => {
  times(32, noteCallEnded);
  noteCallBegun();
  const burst = endOfBurst();
  expect(await waits(burst)).toBe(true);
  times(10, noteCallBegun);
  expect(await waits(burst)).toBe(true);
  times(5, noteCallBegun);
  await burst;
});

test('callers who stay away are given up on, and not waited for again', async () => {
  times(32, noteCallEnded);
  const burst = endOfBurst();
  expect(await waits(burst)).toBe(true);
  now += 4;
  await burst;

  times(32, noteCallEnded);
  const next = endOfBurst();
  // Calls that keep ending hold it up no longer than the limit.
  for (let ms = 0; ms < 10; ms++) {
    now++;
    noteCallEnded();
  }
  await next;
  noteCallEnded();
  await endOfBurst();
});

test.each([1, 2, 5])('of %i callers, none waits for the others', async (callers) => {
  times(callers, noteCallEnded);
  noteCallBegun();
  await expect(endOfBurst()).resolves.toBeUndefined();
});
