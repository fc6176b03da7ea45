import type { CallRequest } from '../../../call/model/call.js';
import { errorTypeOf, type Outcome } from '../../../call/model/outcome.js';
import { TRAITS } from '../../../contracts/kinds/traits.js';
import type { Reason } from '../../../log/call-entry.js';
import { failure, INVALID_PARAMS, SERVER_ERROR, success, type Reply } from '../../../protocol/json-rpc.js';
import type { JsonObject } from '../../../protocol/json/json.js';
import { memberTexts } from '../../../protocol/json/scan.js';
import {
  asksForInput,
  capabilitiesFor,
  MISSING_CAPABILITY,
  RESOURCE_NOT_FOUND,
  type Era,
} from '../../../protocol/mcp.js';
import type { Answer } from '../../../upstream/client/answer.js';
import { CANNOT_ASK_FOR_INPUT } from '../../outcomes.js';

const CODES: Partial<Record<Reason, number>> = { unknown_tool: INVALID_PARAMS, invalid_state: INVALID_PARAMS };

/** What a caller of `era` is told of a call's outcome. */
export function callReply(outcome: Outcome, { use, name }: Pick<CallRequest, 'use' | 'name'>, era: Era): Reply {
  const errorType = errorTypeOf(outcome);
  if (outcome.kind === 'denied') return { ...failure(SERVER_ERROR, outcome.problem.detail), errorType };
  if (outcome.kind === 'refused') {
    const { reason, callId, message, retryAfterMs, url } = outcome;
    const refusal = { reason, callId, ...(retryAfterMs !== undefined && { retryAfterMs }), ...(url && { url }) };
    const data = { 'pinfold/refusal': refusal };
    if (use.failsInResult && reason !== 'invalid_state') return toolError(message, era, reason, { _meta: data });
    const isUnknownUri = reason === 'unknown_tool' && TRAITS[use.kind].hasUri;
    const code = isUnknownUri && era === 'legacy' ? RESOURCE_NOT_FOUND : (CODES[reason] ?? SERVER_ERROR);
    return { ...failure(code, message, isUnknownUri ? { ...data, uri: name } : data), errorType };
  }
  const { answer } = outcome;
  if (answer.kind === 'error') return { kind: 'error', text: answer.text, code: Number(answer.value.code), errorType };
  if (era === 'legacy' && asksForInput(answer.value, outcome.era))
    return use.failsInResult
      ? toolError(CANNOT_ASK_FOR_INPUT, era, 'input_required')
      : failure(SERVER_ERROR, CANNOT_ASK_FOR_INPUT);
  if (outcome.lacks?.length)
    return failure(MISSING_CAPABILITY, CANNOT_ASK_FOR_INPUT, { requiredCapabilities: capabilitiesFor(outcome.lacks) });
  if (use.readsContents && !asksForInput(answer.value, outcome.era))
    return { kind: 'result', text: readText(answer, era) };
  const text = resultText(answer, outcome.era, era);
  return { kind: 'result', text, bytes: text === answer.text ? answer.bytes : undefined, errorType };
}

function toolError(text: string, era: Era, errorType: string, more?: JsonObject): Reply {
  const result = { content: [{ type: 'text', text }], isError: true, ...more };
  return { ...success(era === 'modern' ? { resultType: 'complete', ...result } : result), errorType };
}

/** The result as the upstream wrote it, but for `resultType`, which only the modern era has. */
function resultText({ value, text }: Answer, from: Era, to: Era): string {
  const hasType = value.resultType !== undefined;
  const plain = hasType && from !== to ? `{${membersBut(text, ['resultType']).join(',')}}` : text;
  if (to === 'legacy' || (hasType && from === to)) return plain;
  const members = plain.slice(plain.indexOf('{') + 1);
  return `{"resultType":"complete"${/^\s*\}/.test(members) ? '' : ','}${members}`;
}

/** Only the modern era says how long contents may be kept. Who may read them is for each key to show, so no cache shares them. */
function readText({ value, text }: Answer, to: Era): string {
  const members = membersBut(text, ['resultType', 'ttlMs', 'cacheScope']);
  const ttlMs = Number.isSafeInteger(value.ttlMs) ? value.ttlMs : 0;
  if (to === 'modern') members.unshift(`"resultType":"complete","ttlMs":${ttlMs},"cacheScope":"private"`);
  return `{${members.join(',')}}`;
}

function membersBut(text: string, dropped: string[]): string[] {
  const kept = [...memberTexts(text)].filter(([key]) => !dropped.includes(key));
  return kept.map(([key, value]) => `${JSON.stringify(key)}:${value}`);
}
