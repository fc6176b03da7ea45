import type { FastifyReply } from 'fastify';
import { sendProblem, type Problem } from '../../../infra/http/problem.js';
import { repeat } from '../../../infra/repeat.js';
import { PaddedJson, startUnbuffered } from '../../padded-json.js';
import { sendJson, type Piece } from '../../send-json.js';
import type { SlowReaders } from '../../slow-readers.js';

/** A stream's headers wait for its first event, so that a denial can still be an HTTP status, but no longer than this. */
const OPEN_WITHIN_MS = 1000;
const CONGESTED_BYTES = 256 * 1024;

/** One event. A line break in JSON text is only ever white space, and here it would end the field. */
export function eventFrame(json: string): string {
  return `event: message\ndata: ${json.replace(/[\r\n]/g, ' ')}\n\n`;
}

/** The HTTP response of both envelopes, which is how their headers come to be the same. */
export class Responder {
  private denial?: Problem;
  private state: 'unsent' | 'streaming' | 'ended' = 'unsent';
  private timer?: NodeJS.Timeout;
  private stopKeepAlive?: () => void;
  private padding?: PaddedJson;

  constructor(
    private readonly reply: FastifyReply,
    private readonly tenant: string,
    private readonly slowReaders: SlowReaders,
    private readonly keepAliveMs: number,
  ) {}

  get isStreaming(): boolean {
    return this.state === 'streaming';
  }

  get isClosed(): boolean {
    return this.reply.raw.destroyed;
  }

  /** The caller reads too slowly for anything that it can do without. */
  get isCongested(): boolean {
    return this.reply.raw.writableLength > CONGESTED_BYTES;
  }

  setSession(id: string): void {
    void this.reply.header('mcp-session-id', id);
  }

  /** Unless the headers have left, this is sent in place of whatever comes next. */
  deny(problem: Problem): void {
    this.denial = problem;
  }

  /** When the response has ended or the caller has hung up. */
  onClose(listener: () => void): void {
    if (this.reply.raw.destroyed) listener();
    else this.reply.raw.once('close', listener);
  }

  /** With the JSON that the pieces make, if there are any. */
  send(status: number, ...pieces: Piece[]): void {
    if (this.state !== 'unsent') return;
    this.state = 'ended';
    clearTimeout(this.timer);
    if (this.padding?.stop()) this.reply.raw.end(Buffer.concat(pieces.map((piece) => Buffer.from(piece))));
    else if (this.denial) void sendProblem(this.reply, this.denial);
    else if (pieces.length === 0) void this.reply.code(status).send();
    else sendJson(this.reply, status, pieces);
    this.slowReaders.watch(this.tenant, this.reply.raw);
  }

  /** Says that JSON will follow, and keeps the connection alive until it does. */
  expectJson(): void {
    this.padding = new PaddedJson(this.reply, this.keepAliveMs);
  }

  /** Says that an event stream will follow, which is then kept alive however long its first event takes. */
  expectStream(): void {
    this.timer ??= setTimeout(() => this.write(': open\n\n'), OPEN_WITHIN_MS).unref();
  }

  write(frames: string): void {
    if (this.state === 'unsent') this.open();
    const { raw } = this.reply;
    if (this.state !== 'streaming' || raw.destroyed) return;
    raw.write(frames);
    this.slowReaders.watch(this.tenant, raw);
  }

  end(): void {
    if (this.state === 'unsent') this.open();
    if (this.state !== 'streaming') return;
    this.state = 'ended';
    this.stopKeepAlive?.();
    this.reply.raw.end();
  }

  private open(): void {
    if (this.denial) return this.send(this.denial.status);
    this.state = 'streaming';
    startUnbuffered(this.reply, 'text/event-stream');
    clearTimeout(this.timer);
    this.stopKeepAlive = repeat('keeping a stream alive', this.keepAliveMs, () => this.write(': keep-alive\n\n'));
    this.onClose(this.stopKeepAlive);
  }
}
