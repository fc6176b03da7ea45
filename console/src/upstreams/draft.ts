import { type Json, parseJson, stringifyJson } from '../api/json';
import type { UpstreamSettings } from '../api/types';

export interface HeaderRow {
  name: string;
  template: string;
}

export interface PinRow {
  tool: string;
  argument: string;
  /** As JSON text, so that no digit is lost while it is being edited. */
  value: string;
}

/** An upstream's settings as the form holds them. */
export interface Draft {
  url: string;
  headers: HeaderRow[];
  allowlist: string[];
  pins: PinRow[];
  prefix: string;
  readOnly: string;
  ignore: string[];
  maxStalenessMs: string;
  firstByteTimeoutMs: string;
  silenceTimeoutMs: string;
}

export interface DraftProps {
  draft: Draft;
  edit: (changes: Partial<Draft>) => void;
}

export function toDraft(settings: Partial<UpstreamSettings> = {}): Draft {
  return {
    url: settings.url ?? '',
    headers: Object.entries(settings.headers ?? {}).map(([name, template]) => ({ name, template })),
    allowlist: settings.allowlist ?? [],
    pins: Object.entries(settings.argumentPins ?? {}).flatMap(([tool, pins]) =>
      Object.entries(pins).map(([argument, value]) => ({ tool, argument, value: stringifyJson(value) })),
    ),
    prefix: settings.prefix ?? '',
    readOnly: settings.readOnly ?? '',
    ignore: settings.ignore ?? [],
    maxStalenessMs: String(settings.maxStalenessMs ?? ''),
    firstByteTimeoutMs: String(settings.firstByteTimeoutMs ?? ''),
    silenceTimeoutMs: String(settings.silenceTimeoutMs ?? ''),
  };
}

export function addressOf({ url, headers }: Draft): Pick<UpstreamSettings, 'url' | 'headers'> {
  const filled = headers.filter(({ name, template }) => name || template);
  return {
    url: url.trim(),
    headers: once(
      filled.map(({ name, template }) => [name.trim(), template]),
      'The header',
    ),
  };
}

/** Throws an error that a person can act on. */
export function toSettings(draft: Draft): UpstreamSettings {
  const milliseconds = (text: string) => (text === '' ? undefined : Number(text));
  const argumentPins = draft.allowlist.flatMap((tool) => {
    const pins = draft.pins.filter((pin) => pin.tool === tool && (pin.argument || pin.value));
    return pins.length > 0
      ? [
          [
            tool,
            once(
              pins.map((pin) => [pin.argument, valueOf(pin)]),
              'The pinned argument',
            ),
          ] as const,
        ]
      : [];
  });
  return {
    ...addressOf(draft),
    allowlist: draft.allowlist,
    argumentPins: Object.fromEntries(argumentPins),
    prefix: draft.prefix,
    readOnly: (draft.readOnly || undefined) as UpstreamSettings['readOnly'],
    ignore: draft.ignore.filter(Boolean),
    maxStalenessMs: milliseconds(draft.maxStalenessMs),
    firstByteTimeoutMs: milliseconds(draft.firstByteTimeoutMs),
    silenceTimeoutMs: milliseconds(draft.silenceTimeoutMs),
  };
}

function valueOf({ tool, argument, value }: PinRow): Json {
  if (!argument) throw new Error(`A pin of ${tool} has a value, but names no argument.`);
  try {
    return parseJson(value);
  } catch {
    throw new Error(
      `The value pinned for ${argument} of ${tool} is not JSON. Put text in double quotes, as in "main".`,
    );
  }
}

/** An object, unless a name comes twice and one value would be lost. */
function once<T>(entries: [string, T][], what: string): Record<string, T> {
  const repeated = entries.find(([name], at) => entries.findIndex(([other]) => other === name) !== at);
  if (repeated) throw new Error(`${what} ${repeated[0]} is there twice. Remove one.`);
  return Object.fromEntries(entries);
}

export const patched = <T>(rows: T[], row: T, changes: Partial<T>) =>
  rows.map((one) => (one === row ? { ...one, ...changes } : one));
