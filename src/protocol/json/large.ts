import { type Json, type JsonObject, notJson, parseJson, stringifyJson } from './json.js';
import { type Outline, type Part, scanOutline, skeletonOfPart, type Steps, textOfPart } from './outline.js';

/** A longer text is read in steps. */
export const LARGE_TEXT = 32 * 1024;

/** Says, by the keys that lead to it, whether an object is mostly just passed on. */
export type IsPayload = (path: string[]) => boolean;

export interface LargeReading {
  maxDepth: number;
  isPayload: IsPayload;
  /** Gets about how many values the text holds, before any is built. It may throw. */
  onCounted?(values: number): void;
}

interface Payload {
  /** Absent once it has other members than its text had. */
  outline?: Outline;
  /** The members that nobody has asked for yet. */
  unread: Map<string, Outline>;
  /** What `objectText` writes for it. */
  text?: string;
}

/** A hidden member. In a WeakMap, each payload's text would outlive the young generation, and cost far more to free. */
const PAYLOAD = Symbol('payload');

const payloadOf = (value: unknown) => (value as { [PAYLOAD]?: Payload } | undefined)?.[PAYLOAD];

/**
 * What `parseJson` gives or throws, in steps. A payload's large members are checked but not built, since they take
 * twenty times the room of their text. Whoever reads one still gets its value, parsed on the spot.
 */
export function* parseLarge(text: string, { maxDepth, isPayload, onCounted }: LargeReading): Steps<Json> {
  const { root, values } = yield* scanOutline(text, maxDepth);
  onCounted?.(values);
  return root ? yield* build(root, [], isPayload) : parseRun(text);
}

/** All of a text that is known to be within the limits. */
export const parseInSteps = (text: string) => parseLarge(text, { maxDepth: Infinity, isPayload: () => false });

export const payloadAt = (outline: Outline) => buildObject(outline, [], () => true);

/** For a payload that `parseLarge` gave, and undefined for any other value. */
export const outlineOf = (value: object | undefined) => payloadOf(value)?.outline;

/** Builds what is unread of a payload, for a reader that wants it all. */
export function* readWhole(payload: JsonObject): Steps<void> {
  const unread = payloadOf(payload)?.unread ?? new Map<string, Outline>();
  for (const [key, outline] of unread) {
    const value = yield* build(outline, [], () => false);
    if (unread.delete(key)) put(payload, key, value);
  }
}

export const isUnread = (payload: JsonObject, key: string) => payloadOf(payload)?.unread.has(key) === true;

/** A payload's member, which is a payload too if it is large. */
export function* innerPayload(payload: JsonObject, key: string): Steps<Json | undefined> {
  const outline = payloadOf(payload)?.unread.get(key);
  return outline ? yield* build(outline, [], (path) => path.length === 0) : payload[key];
}

/** From now on `objectText` writes this for the payload, which must not change any more. */
export function setText(payload: JsonObject, text: string): void {
  const known = payloadOf(payload);
  if (known) known.text = text;
}

/** A copy with these members too, which it must not have. A payload's large members stay unread. */
export function withMembers(object: JsonObject, more: JsonObject): JsonObject {
  const payload = payloadOf(object);
  if (payload?.text === undefined || Object.keys(object).length === 0) return { ...object, ...more };
  if (Object.keys(more).length === 0) return object;
  const text = `${payload.text.slice(0, -1)},${stringifyJson(more).slice(1)}`;
  const members = { ...Object.getOwnPropertyDescriptors(object), ...Object.getOwnPropertyDescriptors(more) };
  const copied = { value: { unread: new Map(payload.unread), text } satisfies Payload };
  return Object.defineProperties({}, { ...members, [PAYLOAD]: copied });
}

const textOf = (value: unknown) => (typeof value === 'object' ? payloadOf(value)?.text : undefined);

/** As `stringifyJson`, but it reads no payload that has a text: the object itself, or one of its members. */
export function objectText(object: object): string {
  const whole = textOf(object);
  if (whole || !Object.values(object).some(textOf)) return whole ?? stringifyJson(object);
  const members = Object.entries(object).filter(([, value]) => value !== undefined);
  return `{${members.map(([key, value]) => `${JSON.stringify(key)}:${textOf(value) ?? stringifyJson(value)}`).join()}}`;
}

export const parsePart = (outline: Outline, part: Part) => parseRun(textOfPart(outline, part)) as Json[] | JsonObject;

function* build(outline: Outline, path: string[], isPayload: IsPayload): Steps<Json> {
  if (!outline.isArray) return yield* buildObject(outline, path, isPayload);
  const items: Json[] = [];
  for (const part of outline.parts) {
    const run = parsePart(outline, part) as Json[];
    if (part.child) items.push(yield* build(part.child, path, isPayload));
    else items.push(...run);
    yield;
  }
  return items;
}

function* buildObject(outline: Outline, path: string[], isPayload: IsPayload): Steps<JsonObject> {
  const object: JsonObject = {};
  const unread = isPayload(path) ? new Map<string, Outline>() : undefined;
  for (const part of outline.parts) {
    const { child } = part;
    for (const [key, value] of Object.entries(parsePart(outline, part))) {
      unread?.delete(key);
      if (!child) put(object, key, value);
      else if (!unread) put(object, key, yield* build(child, [...path, key], isPayload));
      else {
        unread.set(key, yield* checked(child));
        Object.defineProperty(object, key, readOnDemand(key));
      }
    }
    yield;
  }
  if (unread) Object.defineProperty(object, PAYLOAD, { value: { outline, unread } satisfies Payload });
  return object;
}

function* checked(outline: Outline): Steps<Outline> {
  for (const part of outline.isChecked ? [] : outline.parts) {
    requireJson(skeletonOfPart(outline, part));
    if (part.child) yield* checked(part.child);
    yield;
  }
  outline.isChecked = true;
  return outline;
}

function requireJson(text: string): void {
  try {
    JSON.parse(text);
  } catch {
    throw notJson();
  }
}

/** A long run is one long string, or else has lost its commas, which `parseJson` would be slow to find out. */
function parseRun(text: string): Json {
  if (text.length > LARGE_TEXT) requireJson(text);
  return parseJson(text);
}

/** An assignment is faster, but would mistake the key `__proto__` or an unread member. */
function put(object: JsonObject, key: string, value: Json): void {
  if (!(key in object)) object[key] = value;
  else Object.defineProperty(object, key, { value, enumerable: true, configurable: true, writable: true });
}

/** V8 keeps accessors in the old generation, so these close over the key alone. */
function readOnDemand(key: string): PropertyDescriptor & ThisType<JsonObject> {
  return {
    get() {
      const { source, start, end } = payloadOf(this)!.unread.get(key)!;
      return (this[key] = parseJson(source.slice(start, end)));
    },
    set(value: Json) {
      payloadOf(this)!.unread.delete(key);
      put(this, key, value);
    },
    enumerable: true,
    configurable: true,
  };
}
