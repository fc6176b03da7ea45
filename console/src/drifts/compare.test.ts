import fc from 'fast-check';
import { expect, test } from 'vitest';
import { compareWords } from './compare';

const whole = (pieces) => pieces.map(({ text }) => text).join('');
const marked = (pieces) => pieces.filter(({ status }) => status !== 'same').map(({ text }) => text);

test('a new phrase is one mark', () => {
  const { before, after } = compareWords('Reads one small file.', 'Reads every secret file.');
  expect([marked(before), marked(after)]).toEqual([['one small'], ['every secret']]);
});

test('a script without spaces is compared sign by sign', () => {
  expect(marked(compareWords('读取文件', '删除文件').after)).toEqual(['删除']);
});

test('both texts are always shown whole', () => {
  const text = fc.string({ unit: fc.constantFrom('a', 'b', ' ', '\n', '\u200B', '文'), maxLength: 30 });
  const property = fc.property(text, text, (old, now) => {
    const { before, after } = compareWords(old, now);
    expect([whole(before), whole(after)]).toEqual([old, now]);
  });
  fc.assert(property, { seed: 8, numRuns: 500 });
});

test('texts too different to compare replace each other', () => {
  const [old, now] = ['a ', 'b '].map((word) => word.repeat(20_000));
  expect(compareWords(old, now).after).toEqual([{ status: 'added', text: now }]);
});
