import { TOKEN_SHAPES } from '../../protocol/credentials/recognise.js';
import type { Span } from '../../protocol/json/outline.js';
import { finderOf, matchAt, startsWord, type Finder } from './finder.js';
import { inNamedLists, quotedAt } from './named.js';

// A result is prose, code and data, where a `key` or a `token` is seldom a secret. So these ask for more than the
// rules for settings do.

const VENDORS =
  'gh[pousr]|github_pat|glpat|gsk|sk|rk|xox[a-z]|xapp|npm|hf|ntn|sbp|secret|lin_api|dop_v1|shpat|figd|napi|tvly|pplx|xai';
/** Each is matched from its last character, since a long list of first ones makes a search ten times slower. */
const PREFIXES = new RegExp(`[_-](?<=(${VENDORS}).)`, 'g');
const OTHER_STARTS = /AKIA|ASIA|AIza|eyJ[\w-]|ya29|SG\.[\w-]|Bearer |Basic |hooks\.slack/g;
const TOKEN = new RegExp(TOKEN_SHAPES.map(({ source }) => source).join('|'), 'y');
/** Also one with headers, or whose end was cut off. */
const PRIVATE_KEY =
  /-----BEGIN [A-Z ]{0,20}PRIVATE KEY(?: BLOCK)?-----(?:[\w\s\\+/=:,.]|-(?!-)){40,16384}(?<!\\)(?:-----END [A-Z ]{1,40}-----)?/y;
const AFTER_ITS_PLACE = /(?:Bearer |Basic |hooks\.slack\.com\/services\/)([\w.~+/=-]{12,})/y;

/** As the `sk-` of `task-…` and of `sk-sk-…`. */
const isInAName = (text: string, at: number) => !startsWord(text, at) || /[_-]/.test(text.charAt(at - 1));

const isRandom = (value: string) =>
  /\d/.test(value) ? /[a-z]/i.test(value) : /(?:[a-z][A-Z].*?){4}/.test(value.slice(0, 64));

function tokenAt(text: string, start: number): Span | undefined {
  if (isInAName(text, start)) return undefined;
  const [token] = matchAt(text[start] === '-' ? PRIVATE_KEY : TOKEN, text, start) ?? [];
  if (token) return { start, end: start + token.length - Number(token.endsWith('.')) };
  const [whole, value] = matchAt(AFTER_ITS_PLACE, text, start) ?? [];
  const end = start + (whole?.length ?? 0);
  return value && isRandom(value) ? { start: end - value.length, end } : undefined;
}

const PREFIX = new RegExp(PREFIXES.source, 'y');
const byPrefix: Finder = {
  ...finderOf(PREFIXES, 'quotes', (text, at) => tokenAt(text, at - matchAt(PREFIX, text, at)![1]!.length)),
  plainHint: new RegExp(`(?:${VENDORS})[_-]`),
};
const byStart = finderOf(OTHER_STARTS, 'quotes', tokenAt);
const privateKey = finderOf(/-----BEGIN /g, 'text', tokenAt);

/** A variable, a placeholder, a type or a version. */
const NO_VALUE =
  /^(\$[{(A-Z_]|[<[{%]|\*+$|x+$|\.\.\.|[~^]?\d+\.\d+\.\d|(process\.env|os\.(environ|getenv))\b|(true|false|null|none|nil|undefined|string|str|required|optional)$)/i;

const URL_PASSWORD = /(?<=:\/\/[^\s:/?#"]{0,128}:([^\s/"]{1,128}))@(?![^\s/"@]{0,128}@)/y;

const inUrl = finderOf(/@/g, 'quotes', (text, end) => {
  const [, password] = matchAt(URL_PASSWORD, text, end) ?? [];
  return password && !NO_VALUE.test(password) ? { start: end - password.length, end } : undefined;
});

const PASSWORD_NAME = /pass(word|wd|phrase)$|(db|pg|[_-])(pass|pwd)$|^pwd$/i;
const TOKEN_NAME =
  /(token|secret|authorization|cookie|(api|access|secret|private|account|auth|app|license|signing|encryption|master)[_ -]?key)$/i;
/** An agent has to send these back. */
const CURSOR_NAME =
  /(page|next|prev|previous|continuation|cursor|pagination|sync|delta|skip|resume|progress|idempotency)[_-]?token$/i;

function isNamed(name: string, value: string): boolean {
  if (value === '' || NO_VALUE.test(value)) return false;
  // A form's label, or the shell's working folder.
  if (PASSWORD_NAME.test(name))
    return (
      !/password\b.* | .*password\b|^Password$/i.test(value.slice(0, 200)) &&
      !(/pwd$/i.test(name) && /^([/~]|\w:\\)/.test(value))
    );
  const token = value.replace(/^(Bearer|Basic|Token|Bot) /i, '');
  const isOpaque = (/cookie$/i.test(name) ? /^[\w.-]+=\S{8}/ : /^(?!0x|\w+:\/\/|[/.~]\w*\/)\S{12,}$/).test(token);
  return TOKEN_NAME.test(name) && !CURSOR_NAME.test(name) && isOpaque && isRandom(token);
}

const LAST_WORD = '(?:key|token|secret|pass(?:word|wd|phrase)?|pwd|authorization|cookie)';
const NAME_ENDS = new RegExp(String.raw`${LAST_WORD}(?:[\\"':=]| {1,32}[:=])`, 'gi');
const ASSIGNMENT = /(?<=([\w-]{0,40}(?:api )?))([a-z]+)(?:\\{0,7}["'])? {0,32}(?:=>|:=|[:=]) {0,32}(\\{0,7}["'])?/iy;
const BARE_VALUE = /(?:(?:Bearer|Basic|Token|Bot) )?[^\s\\&;,"'`=:]{1,4096}(?:[=:]{1,4}[^\s\\&;,"'`=:]{0,4096}){0,4}/y;
/** As in `password = form.password` or `token: newToken(32)`. */
const CODE = /^[A-Za-z_.]+[)\]}]*$|^[\w.]+[([]|^>/;

const byName: Finder = {
  ...finderOf(NAME_ENDS, 'line', (text, at) => {
    const [head, before, word, quote] = matchAt(ASSIGNMENT, text, at) ?? [];
    if (!head) return undefined;
    const [name, start] = [before! + word!, at + head.length];
    if (!PASSWORD_NAME.test(name) && !TOKEN_NAME.test(name)) return undefined;
    const value = quote ? quotedAt(text, start, quote) : (matchAt(BARE_VALUE, text, start)?.[0] ?? '');
    // In `DB_PASSWORD=sunshine` a mere word is the password.
    const isCode = !quote && CODE.test(value) && (head !== `${word}=` || /[.([]/.test(value));
    return !isCode && isNamed(name, value) ? { start, end: start + value.length } : undefined;
  }),
  isNamed,
};

export const credential = [byPrefix, byStart, privateKey, inUrl, byName, inNamedLists(LAST_WORD, isNamed)];
