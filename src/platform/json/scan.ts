const BACKSLASH = 0x5c;

/** The index after the string that opens at `start`, or the end of the text if it never closes. */
export function endOfString(text: string, start: number): number {
  for (let quote = text.indexOf('"', start + 1); quote !== -1; quote = text.indexOf('"', quote + 1)) {
    let before = quote - 1;
    while (text.charCodeAt(before) === BACKSLASH) before--;
    if ((quote - before) % 2 === 1) return quote + 1;
  }
  return text.length;
}

export function endOfNumber(text: string, start: number): number {
  let end = start + 1;
  while (end < text.length && '0123456789.eE+-'.includes(text[end] as string)) end++;
  return end;
}

/** The members of a valid JSON object, each as the exact text it was written in. */
export function memberTexts(text: string): Map<string, string> {
  const members = new Map<string, string>();
  let depth = 0;
  let key: string | undefined;
  let valueStart = 0;
  for (let at = 0; at < text.length; at++) {
    const char = text[at];
    if (char === '"') {
      const end = endOfString(text, at);
      key ??= JSON.parse(text.slice(at, end)) as string;
      at = end - 1;
    } else if (depth === 1 && char === ':') {
      valueStart = at + 1;
    } else if (depth === 1 && (char === ',' || char === '}')) {
      if (key !== undefined) members.set(key, text.slice(valueStart, at).trim());
      key = undefined;
    } else if (char === '{' || char === '[') {
      depth++;
    } else if (char === '}' || char === ']') {
      depth--;
    }
  }
  return members;
}
