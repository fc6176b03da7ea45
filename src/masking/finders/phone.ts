import { finderOf, matchAt, startsWord, type Finder } from './finder.js';
import { inNamedLists } from './named.js';

// A phone number has no checksum. Digits count only in a layout that ids and dates lack, or under a name that says so.

const END = String.raw`(?![A-Za-z\d]|[.:-]\d)`;
const INTERNATIONAL = new RegExp(
  String.raw`\+[1-9](?:(?:[ \u00a0./-]|[ \u00a0]?\(|\)[ \u00a0-]?)?\d){7,14}${END}`,
  'y',
);
const DECIMAL_OR_SHORT = /^\+(\d+\.\d+|\d{1,9})$|^\+\d{4}-\d\d-\d\d/;

const international = finderOf(/\+[1-9]/g, 'quotes', (text, start) => {
  const written = startsWord(text, start) && matchAt(INTERNATIONAL, text, start)?.[0];
  return written && !DECIMAL_OR_SHORT.test(written) ? { start, end: start + written.length } : undefined;
});

/** It is matched from the hint, near its end. */
const NORTH_AMERICAN = new RegExp(
  String.raw`(?<=((?:1[ .-])?(?:\([2-9]\d\d\) ?|[2-9]\d\d[.-])\d))\d\d[ .-]\d{4}${END}`,
  'y',
);
const WITH_TRUNK_ZERO = new RegExp(
  String.raw`(?<![\d.,:/-] ?)0[1-9](?:([ .])\d\d(?:\1\d\d){3}|\d{0,3} \d{3,4} \d{3,4}|\d{1,3}[ /]\d{6,8})${END}(?! \d)`,
  'y',
);

const northAmerican = finderOf(/\d\d[ .-]\d\d\d\d/g, 'quotes', (text, at) => {
  const [rest, head] = matchAt(NORTH_AMERICAN, text, at) ?? [];
  const start = at - (head?.length ?? 0);
  const isInAnId = /\w[.-]/.test(text.slice(Math.max(0, start - 2), start));
  return rest && startsWord(text, start) && !isInAnId ? { start, end: at + rest.length } : undefined;
});

const withTrunkZero = finderOf(/0[1-9][\d ./]{9}/g, 'quotes', (text, start) => {
  const written = startsWord(text, start) && matchAt(WITH_TRUNK_ZERO, text, start)?.[0];
  return written && /^(\D?\d){10,12}$/.test(written) ? { start, end: start + written.length } : undefined;
});

const NAME = String.raw`(?:phone|mobile|tel|fax)(?:[_ -]?(?:number|no))?`;
const DIGITS = String.raw`[+(]{0,2}\d(?:[ ()./-]{0,2}\d){6,14}`;
const NAMED = new RegExp(String.raw`(${NAME}(?:\\{0,7}["'])? ?[:=] ?(?:\\{0,7}["'])?)(${DIGITS})(?![A-Za-z\d])`, 'iy');
const ENDS_IN_NAME = new RegExp(`(?<!ho|in)${NAME}$`, 'i');
const IS_NUMBER = new RegExp(`^${DIGITS}$`);

const isNamed = (name: string, value: string) => ENDS_IN_NAME.test(name) && IS_NUMBER.test(value);

const named: Finder = {
  ...finderOf(new RegExp(String.raw`${NAME}[\\"' :=]`, 'gi'), 'line', (text, at) => {
    const [whole, head] = (!/ho|in/i.test(text.slice(Math.max(0, at - 2), at)) && matchAt(NAMED, text, at)) || [];
    return whole ? { start: at + head!.length, end: at + whole.length } : undefined;
  }),
  isNamed,
};

export const phone = [international, northAmerican, withTrunkZero, named, inNamedLists(NAME, isNamed)];
