import fc from 'fast-check';
import { expect, test } from 'vitest';
import { JsonEdit } from './json-edit.js';
import { outlineOf, parseLarge, payloadAt, readWhole } from './large.js';
import { endOfString } from './scan.js';
import { StringEdit } from './string-edit.js';

function run(steps) {
  for (;;) {
    const { done, value } = steps.next();
    if (done) return value;
  }
}

const SPELLINGS = ['a', 'u', 'é', '\\\\', '\\"', '\\n', '\\/', '\\u0041', '\\ud83d\\ude00', '\\\\u0041'];
const spelling = fc
  .tuple(fc.array(fc.constantFrom(...SPELLINGS), { maxLength: 7 }), fc.constantFrom(1, 700, 3000))
  .map(([units, times]) => `"${units.join('').repeat(times)}"`);
const places = fc.array(fc.nat(), { maxLength: 8 });

test('edits by places in the values give a text and an outline that both mean the edited values', () => {
  const property = fc.property(fc.array(fc.tuple(spelling, places), { minLength: 1, maxLength: 4 }), (strings) => {
    const items = strings.map(([written]) => `{"text": ${written}}`).join(', ');
    const message = `{"id":1,"result": {"first":1,"content":[${items}],"long":"${'x'.repeat(9000)}","last":[true]}}`;
    const { result } = run(parseLarge(message, { maxDepth: 9, isPayload: (path) => path.length === 1 }));
    const before = outlineOf(result);
    const edit = new JsonEdit(message.slice(before.start, before.end), before);
    const expected = JSON.parse(edit.json);

    let end = 0;
    for (const [n, [, numbers]] of strings.entries()) {
      const start = edit.json.indexOf('{"text": ', end) + '{"text": '.length;
      end = edit.endOfString(start);
      expect(end).toBe(endOfString(edit.json, start));
      const string = run(StringEdit.open(edit, [{ start: start + 1, end: end - 1 }]));
      const { text } = expected.content[n];
      expect(string.value).toBe(text);
      const cuts = [0, ...numbers.map((each) => each % (text.length + 1)).sort((a, b) => a - b), text.length];
      const parts = cuts.slice(1).map((to, at) => {
        if (at % 2 === 0) return text.slice(cuts[at], to);
        string.replace(cuts[at], to, '["x"]');
        return '["x"]';
      });
      expected.content[n].text = parts.join('');
    }

    const { text, outline } = edit.result();
    expect(JSON.parse(text)).toEqual(expected);
    expect({ ...run(payloadAt(outline)) }).toEqual(expected);
    const whole = run(payloadAt(outline));
    run(readWhole(whole));
    expect({ ...whole }).toEqual(expected);
  });
  fc.assert(property, { seed: 20_261_231, numRuns: 200 });
});

test('what an edit leaves alone keeps its spelling', () => {
  const edit = new JsonEdit(String.raw`["\u00e9\/ one \u0074wo\n"]`);
  run(StringEdit.open(edit, [{ start: 2, end: edit.json.length - 2 }])).replace(7, 10, '2');
  expect(edit.result().text).toBe(String.raw`["\u00e9\/ one 2\n"]`);
});
