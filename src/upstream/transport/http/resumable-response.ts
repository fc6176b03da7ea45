import { backOffMs } from '../../../infra/back-off.js';
import type { Era } from '../../../protocol/mcp.js';
import { NoAnswer, Unreachable, UpstreamError } from '../../errors.js';
import { NotUtf8 } from '../decode.js';
import type { Encoded } from '../encoded.js';
import type { Reading, ResponseHandler, SentRequest } from '../transport.js';
import type { HttpResponse, ResponseListener } from './http-response.js';
import { Undecodable } from './inflater.js';

/** How long a response may stay open after its answer. */
export const LINGER_MS = 250;
/** `least` holds while nothing new comes. The call's own time-out bounds the rest. */
const RESUME_MS = { least: 50, usual: 250 };
/** Tries in a row that open no stream. Their pauses double. */
const MAX_FAILED_RESUMES = 5;
/** A balancer's, and the 409 of a server that has yet to notice the cut. */
const PASSING_STATUSES = [409, 429, 502, 503, 504];

/** The response to a POST. If the server closes it or the network cuts it, the rest is asked for, which sends nothing again. */
export class ResumableResponse implements ResponseListener, SentRequest {
  private response!: HttpResponse;
  private resumption: { eventId: string; delayMs: number } | undefined;
  private timer: NodeJS.Timeout | undefined;
  private released = false;
  private failedResumes = 0;

  constructor(
    private readonly handler: ResponseHandler,
    private readonly era: Era,
    private readonly askForRest: (eventId: string) => HttpResponse,
  ) {}

  get mayHaveRun(): boolean {
    return this.response.sent || this.resumption !== undefined;
  }

  get encoded(): Encoded | undefined {
    return this.response.reader?.encoded;
  }

  follow(response: HttpResponse): this {
    this.response = response;
    return this;
  }

  release(): void {
    const { response } = this;
    this.released = true;
    clearTimeout(this.timer);
    // Aborting would cost the connection, and a response nearly always ends with its answer.
    if (!response.over && !response.complete) this.timer = setTimeout(() => response.abort(), LINGER_MS);
  }

  abort(): boolean {
    clearTimeout(this.timer);
    this.response.abort();
    return this.era === 'modern';
  }

  onHeaders(): void {
    this.handler.onStarted();
  }

  onText(text: string): Reading {
    if (this.response.status < 300) return this.handler.onMessage(text);
    return this.resumption ? undefined : this.refuse(text);
  }

  onEnd(failure?: UpstreamError): void {
    const { status, reader, isEventStream } = this.response;
    if (this.released) return clearTimeout(this.timer);
    const eventId = reader?.lastEventId ?? this.resumption?.eventId;
    if (eventId && this.era === 'legacy' && (!failure || failure instanceof Unreachable)) {
      const wasOpen = isEventStream && status < 300;
      this.failedResumes = wasOpen ? 0 : this.failedResumes + 1;
      const mayPass = this.resumption && (failure || PASSING_STATUSES.includes(status));
      if (wasOpen || (mayPass && this.failedResumes < MAX_FAILED_RESUMES)) return this.resume(eventId, reader?.retryMs);
    }
    // An error page may be in any encoding, and its status says enough.
    if (status >= 300 && (!failure || failure instanceof NotUtf8 || failure instanceof Undecodable))
      return void this.refuse('');
    if (failure) return this.fail(failure);
    if (status === 202 || isEventStream || !reader?.heldBytes) this.handler.onDeferred(status === 202);
    else this.fail(new NoAnswer(`The upstream's response is not an MCP answer.`, 'may_have_run'));
  }

  private refuse(text: string): Reading {
    const { status, retryAfterMs, challenge } = this.response;
    if (!this.resumption) return this.handler.onRefusal(status, text, { retryAfterMs, challenge });
    this.fail(new UpstreamError(`The upstream refused the rest of its response with HTTP ${status}.`, 'may_have_run'));
    return undefined;
  }

  /** A failure to resume says nothing of the request itself, which did arrive. */
  private fail(failure: UpstreamError): void {
    this.handler.onFailure(this.resumption ? new UpstreamError(failure.message, 'may_have_run') : failure);
  }

  private resume(eventId: string, delayMs = this.resumption?.delayMs ?? RESUME_MS.usual): void {
    const leastMs = eventId === this.resumption?.eventId ? RESUME_MS.least : 0;
    const backoffMs =
      this.failedResumes > 0 ? backOffMs({ first: RESUME_MS.usual, most: Infinity }, this.failedResumes) : 0;
    this.resumption = { eventId, delayMs };
    const ask = () => {
      try {
        this.follow(this.askForRest(eventId));
      } catch (error) {
        this.fail(error as UpstreamError);
      }
    };
    this.timer = setTimeout(ask, Math.max(delayMs, leastMs, backoffMs));
  }
}
