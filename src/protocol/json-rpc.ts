import { ExactNumber, isJsonObject, stringifyJson, type Json, type JsonObject } from './json/json.js';
import { objectText } from './json/large.js';

export const PARSE_ERROR = -32700;
export const INVALID_REQUEST = -32600;
export const METHOD_NOT_FOUND = -32601;
export const INVALID_PARAMS = -32602;
export const INTERNAL_ERROR = -32603;
export const SERVER_ERROR = -32000;

export type Id = string | number | ExactNumber;

export interface Request {
  kind: 'request';
  id: Id;
  method: string;
  params: JsonObject;
}

export interface Notification {
  kind: 'notification';
  method: string;
  params: JsonObject;
}

/** A member of a batch that is no message. It gets its error, and the others their answers. */
export interface Malformed {
  kind: 'malformed';
  id: Id | null;
  reason: string;
}

export type Message = Request | Notification | Malformed;

/** The `result` or `error` member of a response, as JSON text, so that an upstream's passes as it was written. */
export interface Reply {
  kind: 'result' | 'error';
  text: string;
  /** The same as `text`, already in UTF-8. */
  bytes?: Buffer[];
  /** The error's code. */
  code?: number;
  /** The kind of failure, for telemetry. A tool's own error and a refusal have one too. */
  errorType?: string;
}

export const success = (result: JsonObject): Reply => ({ kind: 'result', text: stringifyJson(result) });

export function failure(code: number, message: string, data?: JsonObject): Reply {
  return { kind: 'error', text: stringifyJson({ code, message, data }), code, errorType: `json_rpc_${-code}` };
}

const responseStart = (id: Id | null, { kind }: Reply) => `{"jsonrpc":"2.0","id":${stringifyJson(id)},"${kind}":`;

export function responsePieces(id: Id | null, reply: Reply): (string | Buffer)[] {
  return [responseStart(id, reply), ...(reply.bytes ?? [reply.text]), '}'];
}

export const responseText = (id: Id | null, reply: Reply) => `${responseStart(id, reply)}${reply.text}}`;

export function requestText(id: Id, method: string, params: object): string {
  return `{"jsonrpc":"2.0","id":${stringifyJson(id)},"method":${JSON.stringify(method)},"params":${objectText(params)}}`;
}

export function notificationText(method: string, params?: JsonObject): string {
  return stringifyJson({ jsonrpc: '2.0', method, params });
}

export function isId(value: Json | undefined): value is Id {
  return typeof value === 'string' || typeof value === 'number' || value instanceof ExactNumber;
}

export function isRequestFor(method: string, message: Message): boolean {
  return message.kind === 'request' && message.method === method;
}

export function errorIn(message: unknown): JsonObject | undefined {
  return isJsonObject(message) && isJsonObject(message.error) ? message.error : undefined;
}

/**
 * Many serializers write null for a member that was left out. This removes those of a message, its `params` and their
 * `_meta`. A null among a tool's arguments is a value, and stays; so does a null `id`, which has a meaning of its own.
 */
export function dropNullMembers(message: JsonObject): JsonObject {
  const { params } = message;
  for (const members of [message, params, isJsonObject(params) ? params._meta : undefined]) {
    if (!isJsonObject(members)) continue;
    for (const key in members) if (members[key] === null && key !== 'id') delete members[key];
  }
  return message;
}
