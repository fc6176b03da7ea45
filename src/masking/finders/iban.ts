import { finderOf, matchAt, startsWord } from './finder.js';

/** The countries of the IBAN registry, by the length of their numbers. */
const COUNTRIES = {
  15: 'NO',
  16: 'BE',
  18: 'DK FI FK FO GL NL SD',
  19: 'MK SI',
  20: 'AT BA EE KZ LT LU MN XK',
  21: 'CH HR LI LV',
  22: 'BG BH CR DE GB GE IE ME RS VA',
  23: 'AE GI IL IQ OM SO TL',
  24: 'AD CZ ES MD PK RO SA SE SK TN VG',
  25: 'LY PT ST',
  26: 'IS TR',
  27: 'BI DJ FR GR IT MC MR SM',
  28: 'AL AZ BY CY DO GT HN HU LB NI PL SV',
  29: 'BR EG PS QA UA',
  30: 'JO KW MU YE',
  31: 'MT SC',
  32: 'LC',
  33: 'RU',
};

const LAYOUT_OF = new Map(
  Object.entries(COUNTRIES).flatMap(([length, countries]) => {
    const layout = new RegExp(String.raw`..(?:[ \u00a0-]?[a-z\d]){${Number(length) - 2}}(?![a-z\d])`, 'iy');
    return countries.split(' ').map((country) => [country, layout] as const);
  }),
);

function passesMod97(iban: string): boolean {
  const values = [...(iban.slice(4) + iban.slice(0, 4))].map((character) => parseInt(character, 36));
  return values.reduce((rest, value) => (rest * (value > 9 ? 100 : 10) + value) % 97, 0) === 1;
}

export const iban = finderOf(/[A-Za-z][A-Za-z]\d\d[A-Za-z\d \u00a0-]{11}/g, 'quotes', (text, start) => {
  const layout = startsWord(text, start) && LAYOUT_OF.get(text.slice(start, start + 2).toUpperCase());
  const written = layout && matchAt(layout, text, start)?.[0];
  // A hash in hex may begin with `de` or `be`, and one in 97 passes the checksum.
  if (!written || /^[a-f\d]+$/.test(written) || !passesMod97(written.replace(/[ \u00a0-]/g, ''))) return undefined;
  return { start, end: start + written.length };
});
