import { Replica } from '../../infra/replica.js';
import type { NegotiatedProtocol } from '../../protocol/mcp.js';
import type { TraceFields } from '../../protocol/trace-context.js';
import type { BearerChallenge } from '../challenge.js';
import type { UpstreamError } from '../errors.js';
import type { Target } from '../target.js';
import type { Encoded } from './encoded.js';

/** Moves the messages of one session. It reads none of them. */
export interface Transport {
  readonly state: TransportState;
  /** A process that answers is its session, whatever it says. */
  readonly neverForgetsSession?: true;
  /** A listen is sent and not waited for: an open request would count as a call that the server is busy with. */
  readonly listensWithoutRequest?: true;
  /** Sends a request at most once. Throws an UpstreamError if it can't begin. */
  send(outgoing: Outgoing, handler: ResponseHandler): SentRequest;
  /** Those that the server has been given. It is the same list until they change. */
  credentialsOf(target: Target): string[];
  /** Sends what needs no answer. Resolves within a few seconds, whatever becomes of it. */
  notify(outgoing: Outgoing): Promise<void>;
  /** Ends the session at the server. */
  terminate(target: Target, protocol: NegotiatedProtocol): Promise<void>;
}

/** What another replica needs to use the same session. It is secret. */
export interface TransportState {
  sessionId?: string;
  cookies?: StoredCookie[];
  process?: ProcessAddress;
  sse?: SseAddress;
}

export type Holder = Pick<Replica, 'id' | 'number'>;

/** A local server's process, and the replica that runs it. */
export interface ProcessAddress {
  id: string;
  holder: Holder;
}

/** The event stream of an HTTP+SSE session, and the replica that holds it. */
export interface SseAddress {
  id: string;
  holder: Holder;
  /** Where messages are posted, on the origin of the upstream's URL. */
  path: string;
  /** Those that it was opened with. */
  credentials: string[];
}

export interface StoredCookie {
  name: string;
  value: string;
  path: string;
  expiresAt?: number;
}

export interface Outgoing {
  target: Target;
  protocol: NegotiatedProtocol;
  /** The whole JSON-RPC message. */
  text?: string;
  id?: number;
  method?: string;
  /** What a modern request repeats outside its body: names and values in turn. */
  routing?: string[];
  trace?: TraceFields;
}

/** Set while a large message is being parsed. It never rejects, and a transport reads no further until then. */
export type Reading = Promise<void> | undefined;

/** Nothing is called after `onAnswer`, `onRefusal`, `onDeferred` or `onFailure`. */
export interface ResponseHandler {
  /** The server has begun to respond. */
  onStarted(): void;
  /** A message in this request's own response. */
  onMessage(text: string): Reading;
  /** A line of a process that names this request. Nothing else will come for it, even if the line is no JSON. */
  onAnswer(text: string): Reading;
  onRefusal(status: number, text: string, hints?: RefusalHints): Reading;
  /** The request arrived, and only the server's standalone stream can bring its answer. The server may have `promised` that. */
  onDeferred(promised: boolean): void;
  onFailure(failure: UpstreamError): void;
}

/** What a refusal's headers say. */
export interface RefusalHints {
  retryAfterMs?: number;
  challenge?: BearerChallenge;
}

export interface SentRequest {
  /** False only while no byte of it can have left. */
  readonly mayHaveRun: boolean;
  /** The replica that runs the server has already taken a credential out of the answer. */
  readonly redacted?: true;
  /** Its response, if that was one large message. */
  readonly encoded?: Encoded;
  /** The answer has come. */
  release(): void;
  /** True if the server takes that for a cancellation, and needs no message. */
  abort(): boolean;
}
