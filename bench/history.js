// Reads of a long audit log against those of a short one: `npm run build && node bench/history.js [ENTRIES]`.
import { cpus, loadavg } from 'node:os';
import { request } from 'undici';
import { createTenant, startGateway } from '../test/support/gateway.js';
import { appendCalls } from '../test/support/history.js';
import { ok } from '../test/support/http.js';
import { createDatabase, startPostgres } from '../test/support/services.js';
import { median, residentMb } from './measure.js';

const SIZES = [10_000, Number(process.argv[2] ?? 1_000_000)];
const ROUNDS = 101;
/** Far less than the long log's text, so a reader that gathered it would crash. */
const HEAP_LIMIT_MB = 128;

const FINGERPRINT = `sha256:${'ab'.repeat(32)}`;

/** Two entries a call, over 20 tools and 4 upstreams. Only the oldest 200 entries have the rare tool and reason. */
function entry(n) {
  const call = n >> 1;
  const rare = n < 200;
  const refused = rare ? 'tool_missing' : call % 50 === 0 && 'drift';
  const closing = refused ? { type: 'call.rejected', reason: refused } : { type: 'call.completed', outcome: 'ok' };
  return {
    callId: `call_${call}`,
    tool: rare ? 'rare' : `tool-${call % 20}`,
    upstream: `upstream-${call % 4}`,
    argumentsHash: `k0.${'x'.repeat(43)}`,
    pinnedFingerprint: FINGERPRINT,
    ...(n % 2 === 0 ? { type: 'call.admitted' } : { ...closing, observedFingerprint: FINGERPRINT, durationMs: 3 }),
  };
}

async function prepare(postgres, size) {
  const { url } = await createDatabase(postgres.url);
  const nodeArgs = [`--max-old-space-size=${HEAP_LIMIT_MB}`];
  const gateway = await startGateway({ env: { DATABASE_URL: url, REDIS_URL: '' }, nodeArgs });
  const tenant = await createTenant(gateway);
  await appendCalls(gateway, tenant.slug, size, entry);
  await gateway.sql('ANALYZE');
  const [{ at }] = await gateway.sql('SELECT at FROM audit WHERE seq = $1', [size / 2]);
  const queries = {
    'no filter': '',
    'a common tool': 'tool=tool-7',
    'a tool last used at the start': 'tool=rare',
    'a reason last given at the start': 'reason=tool_missing',
    'type and upstream': 'type=call.rejected&upstream=upstream-2',
    'one call': 'callId=call_1234',
    'until the middle': `until=${at.toISOString()}`,
    'a tool, until the middle': `tool=tool-7&until=${at.toISOString()}`,
    'two filters that never meet': 'tool=tool-7&upstream=upstream-0',
  };
  return { size, gateway, tenant, queries };
}

/** The logs take turns, so that both meet the same load from the rest of the machine. */
async function pageTimes(logs, name) {
  const times = logs.map(() => []);
  for (let round = 0; round < ROUNDS; round++) {
    for (const [index, { tenant, queries }] of logs.entries()) {
      const startedAt = performance.now();
      await ok(tenant.admin.get(`/audit?${queries[name]}`));
      times[index].push(performance.now() - startedAt);
    }
  }
  return Object.fromEntries(logs.map(({ size }, index) => [`ms at ${size}`, +median(times[index]).toFixed(1)]));
}

async function withMemory(gateway, work) {
  const before = residentMb(gateway.process);
  const startedAt = performance.now();
  let peak = before;
  const sampler = setInterval(() => (peak = Math.max(peak, residentMb(gateway.process))), 500);
  const entries = await work().finally(() => clearInterval(sampler));
  const seconds = ((performance.now() - startedAt) / 1000).toFixed(1);
  peak = Math.max(peak, residentMb(gateway.process));
  return `${entries} entries in ${seconds} s, ${before} MB before, ${peak} MB at most`;
}

/** On a busy machine a long verification outlasts undici's time-out. */
async function read({ gateway, tenant }, path) {
  const headers = { authorization: `Bearer ${tenant.adminKey}` };
  return (await request(`${gateway.url}/v1/tenants/${tenant.slug}${path}`, { headers, headersTimeout: 0 })).body;
}

async function exportedLines(log, format) {
  let lines = format === 'csv' ? -1 : 0;
  for await (const chunk of await read(log, `/audit/export?format=${format}`)) {
    for (let at = -1; (at = chunk.indexOf('\n', at + 1)) >= 0;) lines++;
  }
  return lines;
}

const wholeReads = {
  verify: async (log) => (await (await read(log, '/verify')).json()).checked.audit,
  'JSON Lines': (log) => exportedLines(log, 'jsonl'),
  CSV: (log) => exportedLines(log, 'csv'),
};

const postgres = await startPostgres();
const logs = [];
try {
  console.log(`Node ${process.version}, ${cpus().length} × ${cpus()[0].model}`);
  for (const size of SIZES) logs.push(await prepare(postgres, size));

  for (const [name, work] of Object.entries(wholeReads)) {
    for (const log of logs) console.log(`${name}: ${await withMemory(log.gateway, () => work(log))}`);
  }

  const pages = {};
  for (const name of Object.keys(logs[0].queries)) pages[name] = await pageTimes(logs, name);
  console.table(pages);
  console.log(`Load average: ${loadavg()[1].toFixed(1)}`);
} finally {
  await Promise.all(logs.map(({ gateway }) => gateway.close()));
  await postgres.close();
}
