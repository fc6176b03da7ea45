import { randomBytes } from 'node:crypto';
import { endOfNumber, endOfString } from './scan.js';

export type Json = null | boolean | number | string | ExactNumber | Json[] | JsonObject;
export interface JsonObject {
  [key: string]: Json;
}

// JSON.rawJSON would do this job, but Node 20 lacks it. Nobody outside this process can guess the mark.
const MARK = `exact-${randomBytes(12).toString('hex')}:`;
const MARKED_NUMBER = new RegExp(`"${MARK}([-+.0-9eE]+)"`, 'g');

/** A number that a JavaScript number would round or respell, such as 9007199254740993 or 1.0. */
export class ExactNumber {
  constructor(readonly text: string) {}

  /** A stand-in, which `restoreNumbers` turns back into the digits. */
  toJSON(): string {
    return MARK + this.text;
  }
}

export class JsonError extends Error {
  constructor(
    readonly kind: 'syntax' | 'depth',
    message: string,
  ) {
    super(message);
  }
}

export function isJsonObject(value: unknown): value is JsonObject {
  return typeof value === 'object' && value !== null && !Array.isArray(value) && !(value instanceof ExactNumber);
}

/** Parses without losing a digit. Of a repeated key the last one counts. An error never quotes the input. */
export function parseJson(text: string, maxDepth = Infinity): Json {
  const marked = markExactNumbers(text, maxDepth);
  try {
    // The original is always parsed, because marking would turn `{1.0:2}` into valid JSON.
    const value = JSON.parse(text) as Json;
    return marked === undefined ? value : revive(JSON.parse(marked) as Json);
  } catch {
    throw new JsonError('syntax', 'is not valid JSON');
  }
}

const utf8 = new TextDecoder('utf-8', { fatal: true });

export function parseJsonBytes(bytes: Uint8Array, maxDepth: number): Json {
  let text: string;
  try {
    text = utf8.decode(bytes);
  } catch {
    throw new JsonError('syntax', 'is not valid UTF-8');
  }
  return parseJson(text, maxDepth);
}

/** Use this, never JSON.stringify alone, for anything that came from `parseJson`. */
export function stringifyJson(value: unknown, indent?: number): string {
  return restoreNumbers(JSON.stringify(value, undefined, indent));
}

export function restoreNumbers(text: string): string {
  return text.includes(MARK) ? text.replace(MARKED_NUMBER, '$1') : text;
}

/** Checks the depth, and returns the text with stand-ins for its exact numbers, if it has any. */
function markExactNumbers(text: string, maxDepth: number): string | undefined {
  let marked = '';
  let copied = 0;
  let depth = 0;
  for (let at = 0; at < text.length; at++) {
    const char = text[at] as string;
    if (char === '"') {
      at = endOfString(text, at) - 1;
    } else if (char === '{' || char === '[') {
      if (++depth > maxDepth) throw new JsonError('depth', `is nested deeper than the limit of ${maxDepth} levels`);
    } else if (char === '}' || char === ']') {
      depth--;
    } else if (char === '-' || (char >= '0' && char <= '9')) {
      const end = endOfNumber(text, at);
      const digits = text.slice(at, end);
      if (String(Number(digits)) !== digits) {
        marked += `${text.slice(copied, at)}"${MARK}${digits}"`;
        copied = end;
      }
      at = end - 1;
    }
  }
  return copied === 0 ? undefined : marked + text.slice(copied);
}

function revive(value: Json): Json {
  if (typeof value === 'string') return value.startsWith(MARK) ? new ExactNumber(value.slice(MARK.length)) : value;
  if (Array.isArray(value)) return value.map(revive);
  if (isJsonObject(value)) for (const key of Object.keys(value)) value[key] = revive(value[key] as Json);
  return value;
}
