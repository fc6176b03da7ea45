import { finderOf, matchAt } from './finder.js';

// Scripts that put no space between words would lose the words around an address.
const LETTER = String.raw`\p{Script=Latin}\p{Script=Cyrillic}\p{Script=Greek}`;
const ADDRESS = new RegExp(
  String.raw`(?=@[${LETTER}\d])(?<=([${LETTER}\d._+'-]{1,72}))@(?:[${LETTER}\d-]{1,63}\.){1,8}([${LETTER}]{2,24}|xn--[a-z\d]{2,20})(?![A-Za-z\d])`,
  'uy',
);
/** The rest of an escape, then a quote or a bullet. */
const NOT_ITS_OWN = /(?:(?<=\\)(?:[nrt]|u[\da-f]{4})|(?<=%)[\da-f]{2})?['.+-]*/iy;
/** As in `icon@2x.png` and `getty@tty1.service`. */
const FILE_TYPE = /^(png|jpe?g|gif|svg|webp|avif|[cm]?js|tsx?|jsx|json|css|tgz|patch|service)$/i;
const URL_WITH_USER = /(?<=:\/\/(?:[^\s:/@"]{0,64}:[^\s/"]{0,64})?)/y;

export const email = finderOf(/@/g, 'quotes', (text, at) => {
  const [rest, local, ending] = matchAt(ADDRESS, text, at) ?? [];
  if (!rest || FILE_TYPE.test(ending!)) return undefined;
  const from = at - local!.length;
  const start = from + matchAt(NOT_ITS_OWN, text, from)![0].length;
  const isLogin = text.slice(start, at) === 'git' || matchAt(URL_WITH_USER, text, from);
  return start < at && !isLogin ? { start, end: at + rest.length } : undefined;
});
