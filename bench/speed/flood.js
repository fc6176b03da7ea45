// A noisy tenant's 600 callers: 512 hang in the upstream, and the rest are refused and try again every 40 ms.
// It has a process of its own, or its work would count towards the latency of the callers that are measured.
// A request for /on or /off switches the retries, and gives the number refused so far.
import { createServer } from 'node:http';
import { setTimeout as sleep } from 'node:timers/promises';
import { connect } from './load.js';

const endpoint = JSON.parse(process.env.ENDPOINT);
let [flooding, refused] = [false, 0];

async function flood(caller) {
  for (await caller.call().catch(() => {}); ; await sleep(40)) {
    if (flooding) await caller.call().catch(() => refused++);
  }
}

for (const caller of await Promise.all(Array.from({ length: 600 }, () => connect(endpoint)))) void flood(caller);
await sleep(1000);

createServer((request, response) => {
  flooding = request.url === '/on';
  response.end(String(refused));
}).listen(process.env.PORT, '127.0.0.1');
