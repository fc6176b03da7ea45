import fc from 'fast-check';
import { readFileSync } from 'node:fs';
import { describe, expect, test } from 'vitest';
import { JsonEdit } from '../protocol/json/json-edit.js';
import { Splicer } from '../protocol/json/splicer.js';
import { cutResult } from './cut.js';
import { faultOfPattern, patternFinder } from './finders/pattern.js';
import { maskJson } from './mask-json.js';
import { findersOf, maskText, Tally } from './mask-text.js';
import { MASK_KINDS } from './settings.js';

const seed = Number(process.env.FUZZ_SEED ?? 33);
const ALL = [...MASK_KINDS];

function run(steps) {
  for (let pauses = 0; ; pauses++) {
    const { done, value } = steps.next();
    if (done) return { value, pauses };
  }
}

function json(text, masks = ALL) {
  const edit = new JsonEdit(text);
  run(maskJson(edit, findersOf(masks), new Tally()));
  return edit.result().text;
}

const value = (message, masks) => JSON.parse(json(JSON.stringify(message), masks));
const text = (said, masks) => value({ content: [{ type: 'text', text: said }] }, masks).content[0].text;

/** With every finder on the whole text, and no sieve or excerpt. */
function searchedWhole(said, masks) {
  const masked = new Splicer(said);
  run(maskText(said, masked, findersOf(masks), new Tally()));
  return masked.text();
}

const RANDOM = 'q7Lm2Xv9Rt4Kp8Wz3Nc6Hb1Jd5Fg0SyAeUiO';
const VALUES = {
  email: ['ann@example.com', "o'neil+news@mail.example.co.uk", 'josé@müller.example'],
  card: ['4111111111111111', '5555 5555 5555 4444', '3782-822463-10005', '6011111111111117', '30569309025904'],
  iban: ['DE89370400440532013000', 'GB29 NWBK 6016 1331 9268 19', 'NO9386011117947', 'nl91 abna 0417 1643 00'],
  phone: [
    ...['+14155550132', '+44 20 7946 0958', '+49 (0)30 1234567', '+1 (415) 555-0132'],
    ...['(415) 555-0132', '415-555-0132', '1-800-555-0199', '020 7946 0958', '01 99 00 12 34'],
  ],
  credential: [
    ...`ghp_ github_pat_ glpat- sk- sk_live_ rk_test_ xoxb- xapp-1 AIza ya29. npm_ hf_ ntn_ sbp_ secret_ lin_api_ dop_v1_
      shpat_ figd_ gsk_ napi_ tvly- pplx- xai-`
      .split(/\s+/)
      .map((prefix) => prefix + RANDOM),
    `AKIA${'IOSFODNN7EXAMPLE'}`,
    `SG.${RANDOM}.${RANDOM}`,
    `eyJ${RANDOM}.${RANDOM}.${RANDOM}`,
    [
      '-----BEGIN RSA PRIVATE',
      `KEY-----\nProc-Type: 4,ENCRYPTED\n\n${RANDOM}/+\n-----END RSA PRIVATE`,
      'KEY-----',
    ].join(' '),
  ],
};
const CASES = Object.entries(VALUES).flatMap(([kind, values]) => values.map((each) => [kind, each]));

describe('a value is masked', () => {
  test.each(CASES)('%s %s, in prose and in JSON inside a text', (kind, secret) => {
    expect(text(`Use ${secret}. Or 请用${secret}吧`, [kind])).toBe(`Use [${kind}]. Or 请用[${kind}]吧`);
    const nested = (said) => JSON.stringify({ note: `one\n${said}\t<${said}>` }).replace('<', '\\u003c');
    expect(text(nested(secret))).toBe(nested(`[${kind}]`));
  });

  test('wherever it stands in a long text', () => {
    for (const middle of [8192, 16_384, 65_536]) {
      for (let length = middle - 60; length < middle - 10; length++) {
        const around = (said) => `${'.'.repeat(length)} ${said} ${'.'.repeat(10_000)}`;
        expect(text(around('4111111111111111')) === around('[card]'), `after ${length}`).toBe(true);
      }
    }
  });

  test('in a long text as it is in a short one', () => {
    const pieces = [...VALUES.email, 'pg://app:hunter2@db', 'git@host.example', ...'@ "\\\né😀.:n'];
    const padding = 'and so on '.repeat(2000);
    fc.assert(
      fc.property(fc.array(fc.constantFrom(...pieces), { maxLength: 12 }), (parts) => {
        const said = parts.join('');
        expect(text(`${said} ${padding}${said}`)).toBe(`${text(said)} ${padding}${text(said)}`);
      }),
      { seed, numRuns: 300 },
    );
  });

  test('by what stands near its hint, just as by the whole text', () => {
    const halves = CASES.flatMap(([, each]) => [each.slice(0, 9), each.slice(9)]);
    const piece = fc.oneof(
      fc.constantFrom(...CASES.map(([, each]) => each)),
      fc.constantFrom(...halves),
      fc.constantFrom(
        'password',
        '"token": "',
        'tel',
        '"phone": "4155550132"',
        'pg://app:',
        'Bearer ',
        RANDOM,
        'a b c',
      ),
      fc.constantFrom(...'""\n\n\\\\n @:=é用', '\\n', '\\"', '.'.repeat(30), 'and so on '.repeat(60)),
      fc.constantFrom(...'""\n\n  '),
    );
    const masks = fc.subarray(ALL, { minLength: 1 });
    fc.assert(
      fc.property(fc.array(piece, { maxLength: 40, size: 'max' }), masks, (pieces, kinds) => {
        const said = `${'and so on '.repeat(110)}\n${pieces.join('')}`;
        expect(text(said, kinds)).toBe(searchedWhole(said, kinds));
      }),
      { seed, numRuns: 3000 },
    );
  });

  test('however its JSON escapes it', () => {
    const escaped = (said, turns) =>
      said.replace(/[^]/g, (unit, at) =>
        turns[at % turns.length]
          ? `\\u${unit.charCodeAt(0).toString(16).padStart(4, '0')}`
          : JSON.stringify(unit).slice(1, -1),
      );
    const layers = fc.array(fc.array(fc.boolean(), { minLength: 1 }), { minLength: 1, maxLength: 2 });
    fc.assert(
      fc.property(fc.constantFrom(...CASES), layers, ([kind, secret], turns) => {
        expect(json(`{"message":"<${turns.reduce(escaped, secret)}>"}`)).toBe(`{"message":"<[${kind}]>"}`);
      }),
      { seed, numRuns: 500 },
    );
  });

  test.each([
    ['postgres://app:s3cr@t@db.example.com/shop', 'postgres://app:[credential]@db.example.com/shop'],
    [`Authorization: Bearer ${RANDOM}`, 'Authorization: [credential]'],
    [`curl -H "X-Api-Key: ${RANDOM}"`, 'curl -H "X-Api-Key: [credential]"'],
    [`aws_secret_access_key   = ${RANDOM}/x`, 'aws_secret_access_key   = [credential]'],
    ['DB_PASSWORD=sunshine\nPORT=1', 'DB_PASSWORD=[credential]\nPORT=1'],
    ['{"password": "a\\"b c", "user": "ann"}', '{"password": "[credential]", "user": "ann"}'],
    [`/cb?access_token=${RANDOM}&to=ann%40example.com`, '/cb?access_token=[credential]&to=[email]'],
    ['Phone: 4155550132, tel:0301234567', 'Phone: [phone], tel:[phone]'],
    ['2024 4111 1111 1111 1111 123', '2024 [card] 123'],
  ])('by its place in %s', (said, shown) => expect(text(said)).toBe(shown));

  test('in keys and numbers of data, and by the name of its member', () => {
    const structuredContent = {
      'a@example.com': 1,
      'b@example.com': 2,
      n: 4111111111111111,
      password: 'x y',
      data: ['c@example.com'],
    };
    expect(value({ structuredContent }).structuredContent).toEqual({
      '[email]': 1,
      '[email] 2': 2,
      n: '[card]',
      password: '[credential]',
      data: ['[email]'],
    });
  });

  test("by its member's name in each item of a list, and however long it is", () => {
    const structuredContent = {
      'set-cookie': [`a=${RANDOM}`, `b=${RANDOM}`],
      phone: [['4155550132'], 4155550133, '4155550134'],
      password: `${'one\n'.repeat(500)}ann@example.com\ntwo`,
      order: ['4155550132'],
    };
    expect(value({ structuredContent }).structuredContent).toEqual({
      'set-cookie': ['[credential]', '[credential]'],
      phone: [['[phone]'], '[phone]', '[phone]'],
      password: '[credential]',
      order: ['4155550132'],
    });
  });

  test.each([0, 2])('in a named list of JSON inside a text, indented by %i', (indent) => {
    const lists = ([cookie, password, phone]) => ({
      padding: 'and so on '.repeat(200),
      'Set-Cookie': [cookie, 'theme=dark', cookie],
      db_password: ['', null, password],
      phone_number: [phone, phone],
      hotel: ['4155550132'],
      key: [RANDOM],
      token: [],
    });
    const [said, shown] = [
      [`sid=${RANDOM}; Path=/`, 'a b c', '4155550132'],
      ['[credential]', '[credential]', '[phone]'],
    ].map((values) => JSON.stringify(lists(values), null, indent));
    expect(text(said)).toBe(shown);
    expect(text(JSON.stringify({ body: said }))).toBe(JSON.stringify({ body: shown }));
  });

  test('in a blob that is text, and never in an image', () => {
    const blob = (said) => ({ contents: [{ uri: 'file:///a', blob: Buffer.from(said).toString('base64') }] });
    expect(value(blob('To ann@example.com'))).toEqual(blob('To [email]'));
    const image = { content: [{ type: 'image', mimeType: 'image/png', data: 'AA/4111111111111111/+14155550132/A' }] };
    expect(value(image)).toEqual(image);
  });
});

describe('what stays as it is', () => {
  test.each([
    '4111111111111112 1735689600000 1735689600000008 20241229215619 0.4111111111111111 4111111111111111003',
    '41111111-1111-1111-1111-111111111111 DE89370400440532013001 2024-12-29T21:56:19+01:00 01.02.2024 10:30',
    '192.168.100.1001 v1.415.555.0132 +12345678 1e+100 +0.123456789012 +37.77492950 978-0-306-40615-7 4155550132',
    'lodash@4.17.21 icon@2x.png git@github.com:a/b.git @types/node hotel: 12345678',
    `"key": "PROJ-1234567890", "nextPageToken": "${RANDOM}", "max_tokens": 4096, task-${RANDOM}`,
    'password: string; password = form.password; token = newToken(32); PASSWORD=${PASSWORD} PWD=/home/ann',
    '"password": "Enter your password", Bearer authentication, https://user:<password>@host',
  ])('%s', (said) => expect(text(said)).toBe(said));

  test('package-lock.json under the credential mask, as text and as data', () => {
    const lock = readFileSync(new URL('../../package-lock.json', import.meta.url), 'utf8');
    const result = `{"content":[{"type":"text","text":${JSON.stringify(lock)}}],"structuredContent":${lock}}`;
    expect(json(result, ['credential']) === result).toBe(true);
  });

  test('all around a match, byte for byte', () => {
    const result = (said) =>
      `{ "content" :[{"type":"text","text":"${said}"}], "n":[1.0,1e400,9007199254740993,"\\u0041"]}`;
    expect(json(result('ann@example.com'))).toBe(result('[email]'));
  });

  test("MCP's own words, whatever the pattern", () => {
    const result = (said) => ({
      resultType: 'complete',
      content: [{ type: 'text', text: said, annotations: { audience: ['user'], priority: 1 } }],
    });
    expect(value(result('hi'), [{ name: 'all', pattern: '\\w+' }])).toEqual(result('[all]'));
  });
});

describe("an admin's pattern", () => {
  const { pattern } = fc.letrec((tie) => ({
    atom: fc.constantFrom('a', 'b', 'c', '.', '[ab]', '[^a]', '\\d', '"', '\\n', 'é', '😀'),
    counted: fc
      .tuple(tie('atom'), fc.constantFrom('', '', '+', '*', '?', '+?', '*?', '{2}', '{1,3}'))
      .map((parts) => parts.join('')),
    group: fc
      .tuple(tie('atom'), tie('pattern'), tie('atom'), fc.constantFrom('', '?', '+'))
      .map(([a, b, c, count]) => `(${a}${b}|${c})${count}`),
    pattern: fc
      .array(
        fc.oneof(
          { maxDepth: 2 },
          { arbitrary: tie('counted'), weight: 5 },
          tie('group'),
          fc.constantFrom('\\b', '^', '$'),
        ),
        { minLength: 1, maxLength: 4 },
      )
      .map((parts) => parts.join('')),
  }));

  test("matches what JavaScript's engine matches", () => {
    const said = fc.string({ unit: fc.constantFrom(...'aaabbc1 "\né😀'), maxLength: 20 });
    fc.assert(
      fc.property(
        pattern.filter((each) => !faultOfPattern(each)),
        said,
        (each, within) => {
          expect(text(within, [{ name: 'x', pattern: each }])).toBe(within.replace(new RegExp(each, 'gu'), '[x]'));
        },
      ),
      { seed, numRuns: 2000 },
    );
  });

  test('matches the same in a long text, of which only parts are read', () => {
    const said = fc.string({
      unit: fc.constantFrom(...'aabc1 ""\n\n\\é', ' '.repeat(400)),
      maxLength: 60,
      size: 'max',
    });
    fc.assert(
      fc.property(
        pattern.filter((each) => !faultOfPattern(each)),
        said,
        (each, within) => {
          const [long, masks] = [`${within}\n${' '.repeat(1000)}\n${within}`, [{ name: 'x', pattern: each }]];
          expect(text(long, masks)).toBe(searchedWhole(long, masks));
        },
      ),
      { seed, numRuns: 1000 },
    );
  });

  test('may hold quotes, in a long text too', () => {
    const around = (said) => `${'"and" so on '.repeat(100)}${said} "and"`;
    const masks = [{ name: 'x', pattern: 'account_name="\\w+"' }];
    expect(text(around('account_name="ann"'), masks)).toBe(around('[x]'));
  });

  test('may ignore case', () => {
    expect(text('emp-1 EMP-22 Émp-3', [{ name: 'staff', pattern: '(?i)[eé]mp-\\d+' }])).toBe('[staff] [staff] [staff]');
  });

  test.each(['(a+)+b', 'a(.*z)?', '(a|aa)*c'])('%s takes work in proportion to the text, in steps', (each) => {
    const [short, long] = [20_000, 80_000].map((length) => run(patternFinder(each).find('a'.repeat(length))).pauses);
    expect(short).toBeGreaterThan(2);
    expect(long / short).toBeLessThan(4.5);
  });
});

test('a cut result is within its limit, and keeps a start of its text', () => {
  const said = fc.string({
    unit: fc.constantFrom('a'.repeat(100), '"', 'é'.repeat(50), '😀'.repeat(30), '\u0001'),
    size: 'medium',
  });
  const shapes = [
    (texts) => ({ content: texts.map((each) => ({ type: 'text', text: each })), structuredContent: { texts } }),
    (texts) => ({ contents: texts.map((each) => ({ uri: 'a:b', text: each })) }),
    (texts) => ({
      messages: texts.map((each) => ({
        role: 'user',
        content: { type: 'resource', resource: { uri: 'a:b', text: each } },
      })),
    }),
  ];
  const textsIn = (result) =>
    [...JSON.stringify(result).matchAll(/"text":("(?:[^"\\]|\\.)*")/g)].map(([, each]) => JSON.parse(each));
  fc.assert(
    fc.property(
      fc.array(said, { minLength: 1 }),
      fc.constantFrom(...shapes),
      fc.integer({ min: 1024, max: 4000 }),
      (texts, shape, maxBytes) => {
        const cut = cutResult(shape(texts), { bytes: 99_999, maxBytes, needsStructure: true });
        expect(Buffer.byteLength(JSON.stringify(cut))).toBeLessThanOrEqual(maxBytes);
        const kept = textsIn(cut);
        expect(kept.pop()).toContain('cut this result');
        expect(kept.every((each, at) => each.isWellFormed() && texts[at].startsWith(each))).toBe(true);
      },
    ),
    { seed, numRuns: 200 },
  );
});
