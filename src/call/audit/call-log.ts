import { Injectable } from '@nestjs/common';
import { canonicalJson } from '../../contracts/canonical.js';
import { spellLarge } from '../../contracts/large-canonical.js';
import { messageOf } from '../../infra/failure.js';
import { Keyring } from '../../infra/keyring.js';
import { inSlices } from '../../infra/slices.js';
import type { CallData } from '../../log/call-entry.js';
import type { Draft, Entry } from '../../log/entry.js';
import { Log, type SeenStamp } from '../../log/log.js';
import { isJsonObject, stringifyJson, type Json } from '../../protocol/json/json.js';
import { outlineOf, setText } from '../../protocol/json/large.js';
import type { Question } from '../../protocol/questions.js';
import { Attempt, type AnyAttempt } from '../model/attempt.js';
import { Call } from '../model/call.js';
import { argumentNamesOf } from './argument-names.js';
import { bearsOn } from './bearing.js';

type Ending = Pick<CallData, 'reason' | 'detail' | 'outcome'>;

const MAX_FIELDS = 32;
const MAX_NAME_LENGTH = 64;

/** The audit did not take an entry that the call has to wait for. */
export class NotRecorded extends Error {}

export function notRecorded(cause: unknown): never {
  throw new NotRecorded(messageOf(cause), { cause });
}

const stampOf = ({ caller, seen }: AnyAttempt): SeenStamp | undefined => seen && [caller.identity, seen.stamp];

/** A call's entries in the audit: at most one that admits it, one for each question, and one that closes it. */
@Injectable()
export class CallLog {
  constructor(
    private readonly log: Log,
    private readonly keyring: Keyring,
  ) {}

  /** False if the tenant has changed in a way that bears on the call, or what the caller has seen. */
  async admit(attempt: Attempt): Promise<boolean> {
    const { tenant, actor } = attempt.caller;
    const data = this.dataOf(attempt, {});
    data.argumentNames = argumentNamesOf(attempt);
    const draft = { type: 'call.admitted', actor, data };
    const outlasts = (events: Entry[]) => {
      attempt.found.isBehind = true;
      return !events.some((event) => bearsOn(event, attempt));
    };
    const appending = this.log.appendAudit(tenant.slug, draft, tenant.version, stampOf(attempt), outlasts);
    return (attempt.found.admitted = await appending.catch(notRecorded));
  }

  /** A refusal that rests on the cache alone carries its version. False if that is stale. */
  reject(attempt: AnyAttempt, ending: Ending): Promise<boolean> {
    const { slug, version } = attempt.caller.tenant;
    const draft = this.closing(attempt, 'call.rejected', ending);
    const appending = attempt.found.admitted
      ? this.log.appendAudit(slug, draft)
      : this.log.appendAudit(slug, draft, version, stampOf(attempt));
    return appending.catch(notRecorded);
  }

  /** Waits for the entry, but does not fail: one that can't be stored now is kept for later. */
  async closeUnanswered(attempt: AnyAttempt, ending: Ending): Promise<void> {
    const draft = this.closing(attempt, 'call.completed', ending);
    const { slug } = attempt.caller.tenant;
    await this.log.appendAudit(slug, draft).catch(() => this.log.appendAuditSoon(slug, draft));
  }

  /** For an entry that the caller does not wait for. */
  closeSoon(attempt: AnyAttempt, type: 'call.completed' | 'call.rejected', ending: Ending): void {
    this.log.appendAuditSoon(attempt.caller.tenant.slug, this.closing(attempt, type, ending));
  }

  /** Stored before the caller sees it. `detail` says why it was not asked after all. */
  async asked(attempt: Attempt, { method, params }: Question, detail?: string): Promise<void> {
    const { tenant, actor } = attempt.caller;
    const { requestedSchema: schema } = params;
    const names = isJsonObject(schema) && isJsonObject(schema.properties) ? Object.keys(schema.properties) : undefined;
    const fields = names?.slice(0, MAX_FIELDS).map((name) => name.slice(0, MAX_NAME_LENGTH));
    const hash = this.keyring.sign(`question ${tenant.slug}`, stringifyJson(params));
    const data = {
      ...this.dataOf(attempt, { detail }),
      question: { method: method.slice(0, MAX_NAME_LENGTH), hash, fields },
    };
    await this.log.appendAudit(tenant.slug, { type: 'call.asked', actor, data }).catch(notRecorded);
  }

  hashAnswers(call: Call, inputResponses: Json): string {
    const both = `${call.argumentsHash}\n${stringifyJson(inputResponses)}`;
    return this.keyring.sign(`retry ${call.request.caller.tenant.slug}`, both);
  }

  /** Keyed, so that equal arguments can be recognised but not guessed. */
  hashArguments(call: Call): Promise<void> | void {
    const { slug } = call.request.caller.tenant;
    const args = call.request.arguments ?? {};
    const hash = (canonical: string) => void (call.argumentsHash = this.keyring.sign(`arguments ${slug}`, canonical));
    const outline = outlineOf(args);
    if (!outline) return hash(canonicalJson(args));
    return inSlices(slug, spellLarge(outline)).then(({ plain, canonical }) => {
      // The same pass gives the text that is sent on.
      setText(args, plain);
      hash(canonical);
    });
  }

  private closing(attempt: AnyAttempt, type: string, ending: Ending): Draft {
    return {
      type,
      actor: attempt.caller.actor,
      data: this.dataOf(attempt, ending, Math.round(performance.now() - attempt.call.startedAt)),
    };
  }

  /** Spelled out, because a spread that adds fields showed in the profile. */
  private dataOf(
    { call, caller, served, found }: AnyAttempt,
    { reason, detail, outcome }: Ending,
    durationMs?: number,
  ): CallData {
    const { tool, kind, name } = call.storedName;
    const { method, isAside } = call.request.use;
    const { observedFingerprint, checkAgeMs } = found;
    const [upstream, pinnedFingerprint] = [served?.upstream.name, served?.fingerprint];
    return {
      callId: call.id,
      tool,
      kind,
      name,
      method: isAside && method,
      upstream,
      toolset: caller.toolset?.name,
      argumentsHash: found.retryHash ?? call.argumentsHash,
      continues: found.resumed?.callId,
      traceId: call.trace?.context.traceId,
      pinnedFingerprint,
      observedFingerprint,
      checkAgeMs,
      rule: found.rule,
      requestId: found.requestId,
      decidedBy: found.decidedBy,
      argumentsRecorded: call.effects.argumentsRecorded,
      reason,
      detail,
      outcome,
      redacted: outcome && found.redacted,
      masked: durationMs === undefined ? undefined : found.masked && Object.fromEntries(found.masked),
      cutFromBytes: found.cutFromBytes,
      tolerated: found.tolerated,
      durationMs,
      // Last, because a drift's impact groups calls by the text from here on.
      argumentNames: undefined,
    };
  }
}
