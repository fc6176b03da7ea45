import type { FastifyReply } from 'fastify';
import type { OutgoingHttpHeaders } from 'node:http';
import { JSON_TYPE } from '../infra/http/http-server.js';
import { LARGE_TEXT } from '../protocol/json/large.js';

export type Piece = string | Buffer;

/**
 * Sends the JSON that these pieces make, past Fastify's serialising.
 * Large ones go to the socket one by one, since joining them, or them and the headers, would copy each.
 */
export function sendJson(reply: FastifyReply, status: number, pieces: Piece[]): void {
  const { raw } = reply.hijack();
  const headers = reply.getHeaders() as OutgoingHttpHeaders;
  const isSmall = pieces.every((piece) => typeof piece === 'string' && piece.length <= LARGE_TEXT);
  const parts = isSmall ? [pieces.join('')] : pieces;
  const sizes = parts.map((part) => Buffer.byteLength(part));
  headers['content-type'] = JSON_TYPE;
  headers['content-length'] = String(sizes.reduce((sum, size) => sum + size));
  raw.writeHead(status, headers);
  raw.cork();
  if (!isSmall) raw.flushHeaders();
  // ASCII is the same in both, and Node would measure UTF-8 once more.
  parts.forEach((part, n) => raw.write(part, sizes[n] === part.length ? 'latin1' : 'utf8'));
  // Otherwise `end` adds an empty piece, and a small answer takes the slower way for several.
  raw.uncork();
  raw.end();
}
