import { createParser, type EventSourceParser } from 'eventsource-parser';
import { decodeText } from '../decode.js';
import { Encoded } from '../encoded.js';

const LF = 0x0a;
const CR = 0x0d;
/** What the parser spends on each line of an event, which matters when a long one is made of tiny lines. */
const LINE_BYTES = 64;
const LONG_EVENT_BYTES = 64 * 1024;

/** Node runs a longer timer at once. */
const MAX_TIMER_MS = 2 ** 31 - 1;
const ID_FIELD = /(?<![^\r\n])id:/g;

/** Turns a response's bytes into the text of each message. */
export interface BodyReader {
  /** The size of the message that is not complete yet. */
  readonly heldBytes: number;
  readonly lastEventId?: string;
  readonly retryMs?: number;
  readonly encoded?: Encoded;
  feed(chunk: Buffer): void;
  end(): void;
}

export class WholeBodyReader implements BodyReader {
  heldBytes = 0;
  encoded: Encoded | undefined;
  private readonly chunks: Buffer[] = [];

  constructor(private readonly onText: (text: string) => void) {}

  feed(chunk: Buffer): void {
    this.chunks.push(chunk);
    this.heldBytes += chunk.length;
  }

  end(): void {
    if (this.heldBytes === 0) return;
    const chunks = this.chunks.splice(0);
    const text = decodeText(chunks);
    this.encoded = Encoded.of(text, chunks, this.heldBytes);
    this.onText(text);
  }
}

export class EventStreamReader implements BodyReader {
  heldBytes = 0;
  lastEventId: string | undefined;
  retryMs: number | undefined;
  /** An unfinished line stays in buffers, which are outside the heap. */
  private readonly chunks: Buffer[] = [];

  private readonly parser: EventSourceParser;

  /** An `endpoint` event is how the HTTP+SSE transport begins. */
  constructor(onText: (text: string) => void, onEndpoint?: (address: string) => void) {
    this.parser = createParser({
      onEvent: ({ id, event, data }) => {
        this.heldBytes = 0;
        if (id !== undefined) this.lastEventId = /^[\x20-\x7e]{1,1024}$/.test(id) ? id : undefined;
        const text = data.trim();
        if (text && (event ?? 'message') === 'message') onText(text);
        else if (event === 'endpoint') onEndpoint?.(text);
      },
      onRetry: (ms) => (this.retryMs = Math.min(ms, MAX_TIMER_MS)),
    });
  }

  feed(chunk: Buffer): void {
    const linesEnd = Math.max(chunk.lastIndexOf(LF), chunk.lastIndexOf(CR)) + 1;
    if (linesEnd > 0) this.feedLines(chunk.subarray(0, linesEnd));
    if (linesEnd === chunk.length) return;
    this.chunks.push(chunk.subarray(linesEnd));
    this.heldBytes += chunk.length - linesEnd;
  }

  /** Some servers end the stream without the empty line that ends its last event. */
  end(): void {
    const { lastEventId } = this;
    this.feedLines(Buffer.from('\n\n'));
    // That event may also have been cut short, so the rest is asked for from before it.
    this.lastEventId = lastEventId ?? this.lastEventId;
  }

  /** Only whole lines are decoded, so no character is ever cut in two. */
  private feedLines(lines: Buffer): void {
    this.heldBytes += lines.length;
    const text = decodeText([...this.chunks.splice(0), lines]);
    // The parser keeps quiet about an event that has an id and no data. To JSON, an empty line of data is white space.
    this.parser.feed(text.replace(ID_FIELD, 'data:\nid:'));
    // Comments that keep a stream alive end no event, and must not add up to the limit over the months.
    if (text.endsWith('\n\n') || text.endsWith('\n\r\n')) this.heldBytes = 0;
    else if (this.heldBytes > LONG_EVENT_BYTES) this.heldBytes += LINE_BYTES * (text.match(/[\r\n]/g)?.length ?? 0);
  }
}
