import { LARGE_TEXT } from '../../protocol/json/large.js';
import type { Span } from '../../protocol/json/outline.js';

/** Its bytes stay in memory beside its text until the call ends, and each chunk is a piece to write. */
const MOST = { bytes: 1024 * 1024, chunks: 64 };
const FIRST_OF_BYTE_ORDER_MARK = 0xef;

/** A text with the bytes that it was decoded from, so that a part of it can be sent on without being encoded again. */
export class Encoded {
  private constructor(
    private readonly text: string,
    private readonly chunks: Buffer[],
    private readonly size: number,
  ) {}

  /** Undefined if the bytes are not worth keeping. */
  static of(text: string, chunks: Buffer[], size: number): Encoded | undefined {
    const isWorthIt = text.length > LARGE_TEXT && size <= MOST.bytes && chunks.length <= MOST.chunks;
    return isWorthIt && chunks[0]![0] !== FIRST_OF_BYTE_ORDER_MARK ? new Encoded(text, chunks, size) : undefined;
  }

  /** The bytes of that stretch of `source`, unless that is another text. */
  bytesOf({ source, start, end }: Span & { source: string }): Buffer[] | undefined {
    if (source !== this.text) return undefined;
    const from = Buffer.byteLength(source.slice(0, start));
    const to = this.size - Buffer.byteLength(source.slice(end));
    let at = 0;
    return this.chunks.map((chunk) => {
      const part = chunk.subarray(Math.max(from - at, 0), Math.max(to - at, 0));
      at += chunk.length;
      return part;
    });
  }
}
