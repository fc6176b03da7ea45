// Acknowledges every event, as PostHog would, and keeps none.
import { createServer } from 'node:http';
import { buffer } from 'node:stream/consumers';
import { gunzipSync } from 'node:zlib';

createServer(async (request, response) => {
  const bytes = await buffer(request);
  const { batch } = JSON.parse(request.headers['content-encoding'] === 'gzip' ? gunzipSync(bytes) : bytes);
  response.setHeader('content-type', 'application/json');
  response.end(JSON.stringify({ results: Object.fromEntries(batch.map(({ uuid }) => [uuid, { result: 'ok' }])) }));
}).listen(process.env.PORT, '127.0.0.1');
