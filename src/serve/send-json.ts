import type { FastifyReply } from 'fastify';
import type { OutgoingHttpHeaders } from 'node:http';
import { JSON_TYPE } from '../infra/http/http-server.js';
import { LARGE_TEXT } from '../protocol/json/large.js';

/**
 * Sends the JSON that these pieces make, past Fastify's serialising.
 * Large ones go to the socket one by one, since joining them, or them and the headers, would copy each.
 */
export function sendJson(reply: FastifyReply, status: number, pieces: string[]): void {
  const { raw } = reply.hijack();
  const headers = reply.getHeaders() as OutgoingHttpHeaders;
  const sizes = pieces.map((piece) => Buffer.byteLength(piece));
  const bytes = sizes.reduce((sum, size) => sum + size, 0);
  headers['content-type'] = JSON_TYPE;
  headers['content-length'] = String(bytes);
  raw.writeHead(status, headers);
  raw.cork();
  if (bytes <= LARGE_TEXT) raw.write(pieces.join(''));
  else {
    raw.flushHeaders();
    // ASCII is the same in both, and Node would measure UTF-8 once more.
    pieces.forEach((piece, n) => raw.write(piece, sizes[n] === piece.length ? 'latin1' : 'utf8'));
  }
  // Otherwise `end` adds an empty piece, and a small answer takes the slower way for several.
  raw.uncork();
  raw.end();
}
