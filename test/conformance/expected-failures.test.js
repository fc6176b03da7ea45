import { expect, test } from 'vitest';
import { EXPECTED_FAILURES, surprisesIn } from './expected-failures.js';

const VERSION = '2026-07-28';
const failing = (entry) => {
  const [scenario, id = 'any'] = entry.split(':');
  return { scenario, failed: [{ id, errorMessage: 'no' }] };
};
const listed = EXPECTED_FAILURES[VERSION].flatMap(({ entries }) => entries);

test('the run fails for a listed scenario that passes, and for an unlisted check that fails', () => {
  expect(surprisesIn(listed.map(failing), VERSION)).toEqual([]);
  expect(surprisesIn(listed.slice(1).map(failing), VERSION)).toEqual([expect.stringContaining('no longer fails')]);
  expect(surprisesIn([...listed, 'caching:tools'].map(failing), VERSION)).toEqual(['caching:tools failed: no']);
});
