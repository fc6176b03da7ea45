import { once } from 'node:events';
import { request } from 'node:http';
import { text as readText } from 'node:stream/consumers';

/** A request whose headers leave at once, and whose body the test writes when it likes. */
export function beginRequest(method, url, headers) {
  const outgoing = request(url, { method, headers, agent: false });
  outgoing.flushHeaders();
  const answer = once(outgoing, 'response').then(async ([response]) => ({
    status: response.statusCode,
    text: await readText(response),
  }));
  // The server may hang up on a body that is never finished.
  outgoing.on('error', () => {});
  return Object.assign(outgoing, { answer });
}
