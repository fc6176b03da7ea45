// Many tenants, and servers that are far away.
import { setTimeout as sleep } from 'node:timers/promises';
import { tenantAt } from '../../test/support/gateway.js';
import { ok } from '../../test/support/http.js';
import { openStream } from '../../test/support/mcp.js';
import { residentMb } from '../measure.js';
import { makeMany, overMcp, toolNames } from './rig.js';
import { compareLoneCalls, interleave, printTable, ratio, spread, warmUp } from './rounds.js';

const count = (number) => number.toLocaleString('en');

export async function active(rig) {
  const gateway = await rig.gateway();
  const tenants = await makeMany(200, async () => overMcp(await rig.tenant(gateway)));
  const subjects = { 1: [{ tenants: tenants.slice(0, 1) }], 200: [{ tenants }] };
  await warmUp([...subjects[1], ...subjects[200]]);
  const results = await interleave(subjects, { callers: 64 });
  printTable(
    '64 callers, each call to the next tenant',
    ['active tenants', 'calls a second', 'against one', 'p99, ms'],
    Object.entries(results).map(([name, rounds]) => [
      name,
      spread(rounds),
      ratio(rounds, results[1]),
      spread(rounds, 'p99', 1),
    ]),
  );
}

export async function distance(rig) {
  const gateway = await rig.gateway();
  const far = [overMcp(await rig.tenant(gateway, { listMs: 50, callMs: 50 }))];
  await warmUp([overMcp(await rig.tenant(gateway))]);
  const results = [];
  // Callers that start together stay together, and would share every list.
  for (const callers of [1, 16]) results.push([callers, (await interleave({ far }, { callers, staggerMs: 100 })).far]);
  printTable(
    'An upstream 50 ms away',
    ['callers', 'median latency, ms', 'against one'],
    results.map(([callers, rounds]) => [callers, spread(rounds, 'p50'), ratio(rounds, results[0][1], 'p50')]),
  );
}

export async function pages(rig) {
  const gateway = await rig.gateway();
  const far = { listMs: 80, callMs: 80 };
  await warmUp([overMcp(await rig.tenant(gateway))]);
  const subjects = {
    directly: [{ url: rig.upstream(far) }],
    'a list of one page': [overMcp(await rig.tenant(gateway, far))],
    'a list of five pages': [overMcp(await rig.tenant(gateway, { ...far, pages: 5 }))],
  };
  await compareLoneCalls('A lone call to an upstream 80 ms away', subjects);
}

const SWEEP_PERIOD_SECONDS = 60;

/** All tenants have the same tools. With BENCH_OWN_TOOLS, no two have a contract in common. */
export async function idle(rig) {
  const total = Number(process.env.BENCH_TENANTS ?? 10_000);
  const gateway = await rig.gateway({ PINFOLD_SWEEP_SECONDS: '0' });
  const { operator } = gateway;
  const withKeys = await makeMany(total, async (n) => {
    const slug = `idle-${n}`;
    await ok(operator.post('/v1/tenants', { slug }));
    const url = rig.upstream(process.env.BENCH_OWN_TOOLS && { owner: slug });
    await ok(operator.put(`/v1/tenants/${slug}/upstreams/main`, { url, allowlist: toolNames(20) }));
    if (n % 10 > 0) return [];
    const { key } = await ok(operator.post(`/v1/tenants/${slug}/keys`, { name: 'idle', role: 'caller' }));
    return [tenantAt(gateway, { slug, callerKey: key })];
  });

  // A new process, whose first round of sweeps loads every tenant and takes up every session.
  await gateway.stop();
  await gateway.start({ PINFOLD_SWEEP_SECONDS: String(SWEEP_PERIOD_SECONDS) });
  const listeners = withKeys.flat();
  const streams = await makeMany(listeners.length, (n) => openStream(listeners[n]));
  const sessions = async () =>
    Number(/^pinfold_upstream_sessions (\d+)/m.exec((await operator.get('/metrics')).text)[1]);
  while ((await sessions()) < total) await sleep(1000);
  // PostgreSQL's counters lag by up to ten seconds.
  await sleep(15_000);

  // At rest every query is a transaction of its own.
  const queries = async () =>
    (await gateway.sql('SELECT xact_commit::float8 AS n FROM pg_stat_database WHERE datname = current_database()'))[0]
      .n;
  const before = await queries();
  let mostMb = 0;
  for (let second = 0; second < SWEEP_PERIOD_SECONDS; second++) {
    await sleep(1000);
    mostMb = Math.max(mostMb, residentMb(gateway.process));
  }
  const perSecond = ((await queries()) - before) / SWEEP_PERIOD_SECONDS;
  const open = streams.filter(({ status, endedAt }) => status === 200 && !endedAt).length;
  const refused = streams.filter(({ status }) => status !== 200).map(({ status }) => status);
  if (refused.length > 0)
    console.error(`Streams were refused with ${refused.join(', ')}.\n${gateway.process.err.slice(-4000)}`);
  printTable(
    'At rest for a minute, with sweeps',
    ['tenants', 'live sessions', 'idle streams', 'most resident MB', 'queries a second'],
    [[count(total), count(await sessions()), count(open), count(mostMb), perSecond.toFixed(0)]],
  );
  for (const stream of streams) stream.close();
}
