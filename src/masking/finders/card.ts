import { finderOf, matchAt, startsWord } from './finder.js';

const whole = ({ source }: RegExp) => new RegExp(String.raw`(?<!\d\.)(?:${source})(?![A-Za-z\d]|\.\d)`, 'y');

/** Nineteen digits count only in groups: written as one number, they are nearly always an id. */
const LAYOUTS = [
  /\d{14,16}|\d{4}([ \u00a0-])(?:\d{4}\1\d{4}\1\d{4}|\d{6}\1\d{4,5})/,
  /\d{4}([ \u00a0-])(?:\d{4}\1){3}\d{3}/,
].map(whole);

const NETWORKS = [
  /^4\d{15}(\d{3})?$/, // Visa
  /^(5[1-5]\d\d|222[1-9]|22[3-9]\d|2[3-6]\d\d|27[01]\d|2720|220[0-4])\d{12}$/, // Mastercard and Mir
  /^3[47]\d{13}$/, // American Express
  /^3(0[0-5]|[689]\d)\d{11}(\d\d)?$/, // Diners Club
  /^(35(2[89]|[3-8]\d)|6[02-57]\d\d|50\d\d)\d{12}(\d{3})?$/, // JCB, Discover, UnionPay, RuPay and Maestro
];

function passesLuhn(digits: string): boolean {
  let sum = 0;
  for (let at = 0; at < digits.length; at++) {
    const value = Number(digits[at]) * ((digits.length - at) % 2 === 0 ? 2 : 1);
    sum += value > 9 ? value - 9 : value;
  }
  return sum % 10 === 0;
}

export const card = finderOf(/[2-6]\d\d\d[\d \u00a0-]\d\d\d[\d \u00a0-]{6}/g, 'quotes', (text, start) => {
  for (const layout of startsWord(text, start) ? LAYOUTS : []) {
    const [written = ''] = matchAt(layout, text, start) ?? [];
    const digits = written.replace(/\D/g, '');
    if (NETWORKS.some((network) => network.test(digits)) && passesLuhn(digits))
      return { start, end: start + written.length };
  }
  return undefined;
});
