import { expect, test } from 'vitest';
import { mutationVerbIn, validateAllowlist } from './allowlist.js';

test('names every offender', () => {
  expect(validateAllowlist(['a', 'b.c'])).toEqual([]);
  expect(validateAllowlist([])).toEqual([expect.stringContaining('empty')]);
  expect(validateAllowlist(['a', '', 'a', 'a', 'x\0'])).toEqual([
    'tool name 2 is empty',
    '"a" is a duplicate',
    '"x\\u0000" holds a control character',
  ]);
});

test.each([
  ['deleteUser', 'delete'],
  ['files.write', 'write'],
  ['bulk-UPDATE', 'update'],
  ['HTTPPostForm', 'post'],
  ['list_settings', undefined],
  ['get_updates', undefined],
  ['getAddress', undefined],
])('the mutation verb in %s is %s', (name, verb) => expect(mutationVerbIn(name)).toBe(verb));
