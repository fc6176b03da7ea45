import { errorIn } from '../../protocol/json-rpc.js';
import { JsonEdit } from '../../protocol/json/json-edit.js';
import { isJsonObject, parseJson, stringifyJson, type JsonObject } from '../../protocol/json/json.js';
import { LARGE_TEXT, outlineOf, parseLarge, payloadAt, setText } from '../../protocol/json/large.js';
import type { Steps } from '../../protocol/json/outline.js';
import { memberSpans } from '../../protocol/json/scan.js';
import { UpstreamError, UpstreamRefusal } from '../errors.js';
import type { Encoded } from '../transport/encoded.js';
import type { UpstreamMessage } from './parse-messages.js';

/**
 * The `result` or `error` member of a response. An edit makes a new answer, from a value or from a text, and the other
 * is derived from it. One that nobody edits keeps the upstream's bytes.
 */
export class Answer {
  readonly #text: string;

  private constructor(
    readonly kind: 'result' | 'error',
    /** To read. What a caller is sent is `text`. */
    readonly value: Readonly<JsonObject>,
    text: string,
    /** `text` as it came, if that is at hand. */
    readonly bytes?: Buffer[],
  ) {
    this.#text = text;
  }

  static of(kind: Answer['kind'], value: JsonObject): Answer {
    return new Answer(kind, value, stringifyJson(value));
  }

  static in({ body, text: message }: UpstreamMessage, encoded?: Encoded): Answer {
    const kind = errorIn(body) ? 'error' : 'result';
    const value = body[kind];
    if (!isJsonObject(value))
      throw new UpstreamError("The upstream's answer has neither a result nor an error.", 'may_have_run');
    const outline = outlineOf(value);
    if (!outline) return new Answer(kind, value, message.slice(...memberSpans(message).get(kind)!).trim());
    const text = outline.source.slice(outline.start, outline.end);
    setText(value, text);
    return new Answer(kind, value, text, encoded?.bytesOf(outline));
  }

  get text(): string {
    return this.#text;
  }

  /** What a tool gave when it succeeded. */
  get isFinalResult(): boolean {
    return this.kind === 'result' && this.value.isError !== true && this.value.resultType !== 'input_required';
  }

  /** `text` is the JSON of an object. If it is this answer's own, so is the answer that comes back. */
  *withText(text: string): Steps<Answer> {
    if (text === this.#text) return this;
    const reading = { maxDepth: Infinity, isPayload: () => true };
    const value = (text.length > LARGE_TEXT ? yield* parseLarge(text, reading) : parseJson(text)) as JsonObject;
    setText(value, text);
    return new Answer(this.kind, value, text);
  }

  /** Begins an edit, for `edited`. */
  edit(): JsonEdit {
    return new JsonEdit(this.#text, outlineOf(this.value));
  }

  *edited(edit: JsonEdit): Steps<Answer> {
    const { text, outline } = edit.result();
    if (!outline) return yield* this.withText(text);
    const value = yield* payloadAt(outline);
    setText(value, text);
    return new Answer(this.kind, value, text);
  }
}

/** For a request of the gateway's own, where an error is a failure. */
export function resultIn(method: string, { body, text }: UpstreamMessage): JsonObject {
  const error = errorIn(body);
  if (error) throw new UpstreamRefusal(method, 200, text, error);
  if (isJsonObject(body.result)) return body.result;
  throw new UpstreamError(`The upstream's answer to ${method} has no result.`, 'may_have_run');
}
