import { median } from '../measure.js';
import { drive } from './load.js';

const ROUNDS = Number(process.env.BENCH_ROUNDS ?? 7);
const SECONDS = Number(process.env.BENCH_SECONDS ?? 2);
/** V8 is still compiling the gateway's hot path for the first ten seconds or so. */
export const WARM_UP_SECONDS = 15;

/** Runs each subject once a round, so that a slow moment of the machine falls on all alike. Gives each one's rounds. */
export async function interleave(subjects, { callers, warmUp = WARM_UP_SECONDS } = {}) {
  const results = Object.fromEntries(Object.keys(subjects).map((name) => [name, []]));
  for (let round = warmUp ? 0 : 1; round <= ROUNDS; round++) {
    for (const [name, endpoints] of Object.entries(subjects)) {
      const result = await drive(endpoints, { callers, seconds: round ? SECONDS : warmUp });
      if (round) results[name].push(result);
    }
  }
  return results;
}

export const middle = (rounds, figure = 'perSecond') => median(rounds.map((round) => round[figure]));

/** The median, with the range in brackets. */
export function spread(rounds, figure = 'perSecond', digits = 0) {
  const values = rounds.map((round) => round[figure]);
  const show = (value) => value.toLocaleString('en', { minimumFractionDigits: digits, maximumFractionDigits: digits });
  return `${show(median(values))} (${show(Math.min(...values))} to ${show(Math.max(...values))})`;
}

export const ratio = (rounds, base, figure) => (middle(rounds, figure) / middle(base, figure)).toFixed(2);

export function printTable(title, header, rows) {
  console.log(`\n### ${title}\n`);
  for (const row of [header, header.map(() => '---'), ...rows]) console.log(`| ${row.join(' | ')} |`);
}
