import { Injectable } from '@nestjs/common';
import { Callers } from '../access/callers.js';
import { CallLog, NotRecorded } from './audit/call-log.js';
import { Finish } from './audit/finish.js';
import { Instruments } from './instruments.js';
import { Attempt, hasPin, type AnyAttempt } from './model/attempt.js';
import { Call, type CallRequest } from './model/call.js';
import { STALE, type Answered, type Outcome, type Refusal, type Stale } from './model/outcome.js';
import type { Phase, ResultPhase } from './model/phase.js';
import * as refusals from './model/refusals.js';
import { Admit } from './phases/admit.js';
import { argumentPins } from './phases/argument-pins.js';
import { fixArguments } from './phases/fix-arguments.js';
import { cut } from './phases/cut.js';
import { failedSend, forward } from './phases/forward.js';
import { Limit } from './phases/limit.js';
import { mask } from './phases/mask.js';
import { NoteLabels } from './phases/note-labels.js';
import { Policy } from './phases/policy.js';
import { Questions } from './phases/questions.js';
import { RecordArguments } from './phases/record-arguments.js';
import { recalled } from './phases/recalled.js';
import { redact } from './phases/redact.js';
import { RequireCredentials } from './phases/require-credentials.js';
import { resolve } from './phases/resolve.js';
import { Resume } from './phases/resume.js';
import { endTurn, TakeTurn } from './phases/take-turn.js';
import { throughSearch, withAdvice } from './phases/through-search.js';

/** Each request for a person changes the tenant, and they come in bursts. */
const MAX_ATTEMPTS = 100;

/** A call's only way to an upstream. Expected outcomes are values; only faults throw. */
@Injectable()
export class Pipeline {
  private readonly before: readonly Phase[];
  private readonly after: readonly ResultPhase[];

  constructor(
    private readonly limit: Limit,
    recordArguments: RecordArguments,
    requireCredentials: RequireCredentials,
    resume: Resume,
    private readonly policy: Policy,
    takeTurn: TakeTurn,
    admit: Admit,
    noteLabels: NoteLabels,
    private readonly questions: Questions,
    private readonly finish: Finish,
    private readonly log: CallLog,
    private readonly callers: Callers,
    private readonly instruments: Instruments,
  ) {
    this.before = [
      recordArguments,
      recalled,
      fixArguments,
      argumentPins,
      throughSearch,
      requireCredentials,
      resume,
      policy,
      { run: ({ call }) => (call.effects.isWaiting ? limit.stepBackIn(call) : undefined) },
      takeTurn,
      admit,
      noteLabels,
    ];
    this.after = [noteLabels.again, redact, mask, cut, questions];
  }

  private async throughPhases(attempt: Attempt): Promise<Answered | Refusal | Stale> {
    attempt.call.trace?.enter('policy');
    for (const phase of this.before) {
      const verdict = phase.run(attempt);
      const stop = verdict && (await verdict);
      if (stop) return stop;
    }

    let received = await forward(attempt, this.questions.listenerFor(attempt));
    if (received.kind === 'refused') return received;

    try {
      for (const phase of this.after) {
        const verdict = phase.run(attempt, received);
        if (verdict) received = (await verdict) ?? received;
        if (received.kind === 'refused') break;
      }
      return received;
    } catch (error) {
      return failedSend(attempt.call, error);
    }
  }

  /** Never rejects. An attempt rests on the cached tenant: if storing it shows that the tenant has changed, another is made. */
  async run(request: CallRequest): Promise<Outcome> {
    const call = new Call(request);
    this.instruments.begin(call);
    let attempt: AnyAttempt = new Attempt(call, request.caller, undefined);
    let outcome: Outcome | Stale = STALE;
    try {
      call.trace?.enter('limit');
      // An await here helps even with nothing to wait for: a burst's calls then take each step together.
      const limited = await this.limit.enter(call);
      if (limited) outcome = await this.finish.limited(call, limited);
      for (let made = 0; outcome.kind === 'stale'; made++) {
        if (made === MAX_ATTEMPTS) throw new NotRecorded('the tenant kept changing while a call was decided');
        call.trace?.enter('resolve');
        if (made === 0) await this.log.hashArguments(call);
        attempt = resolve(call, made === 0 ? request.caller : await this.callers.reload(attempt.caller));
        const ending = hasPin(attempt) ? await this.throughPhases(attempt) : refusals.unknownTool(call);
        outcome = ending.kind === 'stale' ? ending : await this.finish.run(attempt, ending);
      }
    } catch (error) {
      outcome = this.finish.failed(attempt, error);
    }
    endTurn(call, outcome);
    if (call.effects.approval) await this.policy.giveBackUnused(call, outcome);
    if (call.effects.counted) await this.limit.giveBackUnused(call, outcome);
    this.limit.leave(call);
    const ended = this.instruments.end(attempt, outcome);
    return request.via ? withAdvice(attempt, await ended) : ended;
  }
}
