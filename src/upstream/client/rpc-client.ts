import { IMPLEMENTATION } from '../../infra/version.js';
import { notificationText, requestText } from '../../protocol/json-rpc.js';
import type { JsonObject } from '../../protocol/json/json.js';
import {
  CANCELLED,
  capabilitiesFor,
  META,
  MODERN_VERSION,
  type Ask,
  type NegotiatedProtocol,
} from '../../protocol/mcp.js';
import { redactorOf, type Redactor } from '../credentials/redact.js';
import { Cancelled, UpstreamError } from '../errors.js';
import type { Target } from '../target.js';
import type { Outgoing, Transport } from '../transport/transport.js';
import { underTokens } from '../upstream-tokens.js';
import { Answer } from './answer.js';
import type { BusyServers } from './busy-servers.js';
import { Inbox } from './inbox.js';
import type { MessageLimits } from './parse-messages.js';
import { PendingRequest, type RpcRequest, type RpcResponse } from './pending-request.js';
import type { RequestIds } from './request-ids.js';
import { ServerRequests } from './server-requests.js';

/** A shorter session id would match all over an honest text. */
const MIN_SECRET_ID_LENGTH = 16;

const MODERN_META = {
  [META.protocolVersion]: MODERN_VERSION,
  [META.clientInfo]: IMPLEMENTATION,
  [META.clientCapabilities]: {},
};

const modernMeta = (asks: readonly Ask[] | undefined) =>
  asks?.length ? { ...MODERN_META, [META.clientCapabilities]: capabilitiesFor(asks) } : MODERN_META;

export interface CallResponse {
  /** As the upstream wrote it. It must pass `redactor` before a caller sees it. */
  answer: Answer;
  redactor: Redactor;
  /** A secret has already been taken out of something that the upstream said in this call. */
  redacted: boolean;
}

/** JSON-RPC with one upstream, on one session, over any transport. */
export class RpcClient {
  readonly inbox: Inbox;
  /** When a call last failed, by `performance.now()`. The session may be gone since. */
  failedAt = -Infinity;
  /** Kept, so that their redactor is made once. */
  private secrets: { credentials: string[]; all: string[] } | undefined;
  readonly serverRequests = new ServerRequests(async (target, text) => {
    if (this.protocol.era === 'legacy') await this.transport.notify({ target, protocol: this.protocol, text });
  });

  constructor(
    readonly transport: Transport,
    public protocol: NegotiatedProtocol,
    private readonly ids: RequestIds,
    limits: MessageLimits,
    private readonly busy?: BusyServers,
  ) {
    this.inbox = new Inbox(limits, this.serverRequests);
  }

  /** A caller's request. Its progress, logs and questions lose the secrets that they repeat here. */
  async call(target: Target, request: Omit<RpcRequest, 'isCall' | 'silenceMs'>): Promise<CallResponse> {
    const { method, params, routing, asks, wantsProgress, onQuestion, cancellation, onNotification: relay } = request;
    let pending: PendingRequest | undefined;
    let atSending: string[] = [];
    let redacted = false;
    // A token may be renewed several times while a call runs.
    const credentials = () => {
      const now = this.transport.credentialsOf(target);
      return now === atSending ? now : [...new Set([...atSending, ...now])];
    };
    const clean = (said: JsonObject) => {
      const copy = redactorOf(this.withSessionId(credentials())).object(said);
      redacted ||= copy !== said;
      return copy;
    };
    const onNotification = relay && ((name: string, said: JsonObject) => relay(name, clean(said)));
    const silenceMs = target.silenceTimeoutMs;
    const whole = {
      method,
      params,
      routing,
      trace: request.trace,
      asks,
      isCall: true,
      silenceMs,
      wantsProgress,
      onNotification,
      onQuestion,
      redact: clean,
      cancellation,
    };
    const mayBeAsked = target.asks?.length && this.protocol.era === 'legacy';
    const end = mayBeAsked ? await this.serverRequests.count(this.ids.next(), () => pending) : undefined;
    let isOver = true;
    const send = () =>
      new Promise<RpcResponse>((resolve, reject) => {
        pending = this.send(target, whole, resolve, reject);
        atSending = this.transport.credentialsOf(target);
      });
    try {
      const answer = Answer.in(await (target.tokens?.sendOnce(send) ?? send()), pending?.sent?.encoded);
      const secrets = answer.isFinalResult ? credentials() : this.withSessionId(credentials());
      return { answer, redactor: redactorOf(secrets), redacted: redacted || pending?.sent?.redacted === true };
    } catch (error) {
      this.failedAt = performance.now();
      isOver = error instanceof UpstreamError && error.delivery === 'not_sent';
      throw error;
    } finally {
      if (end) await end(isOver);
    }
  }

  /** A request of the gateway's own. */
  request(target: Target, request: RpcRequest): Promise<RpcResponse> {
    return underTokens(target, () => new Promise((resolve, reject) => this.send(target, request, resolve, reject)));
  }

  notify(target: Target, method: string, params?: JsonObject): Promise<void> {
    return this.transport.notify({ target, protocol: this.protocol, method, text: notificationText(method, params) });
  }

  /** A request as it leaves. One that wants progress uses its id as the token. */
  frame(target: Target, request: Omit<RpcRequest, 'silenceMs'>, id = this.ids.next()): Outgoing {
    const { protocol } = this;
    const { method, params, routing, trace, wantsProgress } = request;
    const envelope = protocol.era === 'modern' ? modernMeta(request.asks ?? target.asks) : undefined;
    const traced = trace ? { ...envelope, ...trace } : envelope;
    const _meta = wantsProgress ? { ...traced, progressToken: id } : traced;
    return {
      target,
      protocol,
      id,
      method,
      routing,
      trace,
      text: requestText(id, method, _meta ? { ...params, _meta } : params),
    };
  }

  /** It is no credential, so a result may hold it. But a server repeats it in errors, where nobody needs it. */
  private withSessionId(credentials: string[]): string[] {
    const { sessionId = '' } = this.transport.state;
    if (sessionId.length < MIN_SECRET_ID_LENGTH) return credentials;
    if (this.secrets?.credentials !== credentials || this.secrets.all.at(-1) !== sessionId) {
      this.secrets = { credentials, all: [...credentials, sessionId] };
    }
    return this.secrets.all;
  }

  /** Sends once, and never again. A failure is an UpstreamError. */
  private send(
    target: Target,
    request: RpcRequest,
    resolve: (response: RpcResponse) => void,
    reject: (error: unknown) => void,
  ): PendingRequest {
    if (request.cancellation?.cancelled) throw new Cancelled('not_sent');
    const { inbox, transport } = this;
    let id = this.ids.next();
    while (inbox.pending.get(id)) id = this.ids.next();
    const outgoing = this.frame(target, request, id);

    const pending = new PendingRequest(id, target, request, this.busy, (outcome, abandoned) => {
      inbox.pending.delete(id);
      if (!(outcome instanceof Error)) return resolve(outcome);
      if (abandoned && request.isCall) void this.notify(target, CANCELLED, { requestId: id, reason: outcome.message });
      reject(outcome);
    });
    inbox.pending.set(id, pending);
    try {
      pending.sent = transport.send(outgoing, inbox.handlerFor(pending, transport.state.sessionId !== undefined));
    } catch (error) {
      pending.fail(error as UpstreamError);
    }
    return pending;
  }
}
