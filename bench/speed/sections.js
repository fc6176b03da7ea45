import { createTenant } from '../../test/support/gateway.js';
import { median, residentMb } from '../measure.js';
import { contextForge } from './contextforge.js';
import { liteLlm } from './litellm.js';
import { connect, drive } from './load.js';
import { NotInstalled } from './python.js';
import { makeMany, overMcp, overRest, toolNames } from './rig.js';
import { interleave, middle, printTable, ratio, ROUNDS, SECONDS, SHORT_TURNS, spread, warmUp } from './rounds.js';

const NATIVE = 'Pinfold, native envelope';

async function pythonProxies(rig) {
  const subjects = {};
  for (const [name, start] of Object.entries({ ContextForge: contextForge, LiteLLM: liteLlm })) {
    try {
      subjects[name] = [await start(rig, rig.upstream())];
    } catch (error) {
      if (!(error instanceof NotInstalled)) throw error;
      console.log(`\n${name} is left out: ${error.message}.`);
    }
  }
  return subjects;
}

export async function proxies(rig) {
  const UPSTREAM = rig.upstream();
  const gateway = await rig.gateway();
  const tenant = await rig.tenant(gateway);
  const shared = await rig.tenant(gateway);
  const posthog = { POSTHOG_API_KEY: 'phc_bench', POSTHOG_HOST: await rig.script('posthog.js') };
  const subjects = {
    'the upstream directly': [{ url: UPSTREAM }],
    'bare relay': [{ url: await rig.script('relay.js', { UPSTREAM }) }],
    'mcp-proxy': [{ url: `${await rig.script('mcp-proxy.js', { UPSTREAM })}/mcp` }],
    ...(await pythonProxies(rig)),
    [NATIVE]: [overMcp(tenant)],
    'Pinfold, REST': [overRest(tenant)],
    'Pinfold, SDK envelope': [overMcp(await rig.tenant(await rig.gateway({ MCP_SDK_ENVELOPE: '1' })))],
    'Pinfold, telemetry on': [overMcp(await rig.tenant(await rig.gateway(posthog)))],
    'Pinfold, two replicas': [overMcp(shared), overMcp(shared.on(await gateway.replica()))],
  };

  await warmUp(...Object.values(subjects));
  const busy = await interleave(subjects);
  printTable(
    '32 callers',
    ['subject', 'calls a second', 'against mcp-proxy', 'against the relay', 'p99, ms'],
    Object.entries(busy).map(([name, rounds]) => [
      name,
      spread(rounds),
      ratio(rounds, busy['mcp-proxy']),
      ratio(rounds, busy['bare relay']),
      spread(rounds, 'p99', 1),
    ]),
  );

  // A lone call's time on a shared machine varies from second to second. Short turns even that out.
  const turns = { callers: 1, rounds: 5 * ROUNDS, seconds: SECONDS / 5 };
  const alone = await interleave(Object.fromEntries(Object.entries(subjects).slice(0, -2)), turns);
  const added = (name) => middle(alone[name], 'p50') - middle(alone['the upstream directly'], 'p50');
  printTable(
    'One caller',
    ['subject', 'median latency, ms', 'added, ms', 'added, against mcp-proxy'],
    Object.entries(alone).map(([name, rounds]) => [
      name,
      spread(rounds, 'p50', 2),
      added(name).toFixed(2),
      (added(name) / added('mcp-proxy')).toFixed(2),
    ]),
  );
}

const PLAIN = 'an instant list of 20 tools';
const [LARGE, LARGE_RELAYED] = ['a 100 KB result', 'a 100 KB result, through the bare relay'];
const [SLOW, SLOW_DIRECTLY] = ['a 20 ms tool', 'a 20 ms tool, directly'];
const BASES = { [LARGE]: LARGE_RELAYED, [SLOW]: SLOW_DIRECTLY };

export async function upstreams(rig) {
  const gateway = await rig.gateway();
  const through = async (behaviour) => [overMcp(await rig.tenant(gateway, behaviour))];
  const subjects = {
    [PLAIN]: await through(),
    'a list that takes 5 ms': await through({ listMs: 5 }),
    '200 tools': await through({ tools: 200 }),
    'a 10 KB result': await through({ resultBytes: 10_000 }),
    [LARGE_RELAYED]: [{ url: await rig.script('relay.js', { UPSTREAM: rig.upstream({ resultBytes: 100_000 }) }) }],
    [LARGE]: await through({ resultBytes: 100_000 }),
    [SLOW_DIRECTLY]: [{ url: rig.upstream({ callMs: 20 }) }],
    [SLOW]: await through({ callMs: 20 }),
  };
  await warmUp(subjects[PLAIN], subjects[LARGE], subjects[LARGE_RELAYED]);
  const results = await interleave(subjects, SHORT_TURNS);
  printTable(
    'Other upstreams, 32 callers',
    ['upstream', 'calls a second', 'ratio', 'against'],
    Object.entries(results).map(([name, rounds]) => {
      const base = BASES[name] ?? PLAIN;
      const isBase = name === PLAIN || Object.values(BASES).includes(name);
      return [name, spread(rounds), ...(isBase ? ['', ''] : [ratio(rounds, results[base]), base])];
    }),
  );
  await sdkServer(rig, gateway);
}

async function sdkServer(rig, gateway) {
  const url = `${await rig.script('sdk-upstream.js', { TOOLS: 100 })}/mcp`;
  const subjects = {
    directly: [{ url, costlySessions: true }],
    'through Pinfold': [overMcp(await createTenant(gateway, { upstream: { url }, allowlist: toolNames(100) }))],
  };
  await warmUp(...Object.values(subjects));
  const busy = await interleave(subjects);
  const alone = await interleave(subjects, { callers: 1, ...SHORT_TURNS });
  printTable(
    "The SDK's McpServer, with 100 tools",
    ['subject', 'calls a second, 32 callers', 'against direct', "a lone call's median, ms", 'against direct'],
    Object.keys(subjects).map((name) => [
      name,
      spread(busy[name]),
      ratio(busy[name], busy.directly),
      spread(alone[name], 'p50', 2),
      ratio(alone[name], alone.directly, 'p50'),
    ]),
  );
}

export async function tenants(rig) {
  const gateways = {};
  const subjects = {};
  for (const count of [1, 100, 1000]) {
    const gateway = (gateways[count] = await rig.gateway());
    subjects[count] = [overMcp(await rig.tenant(gateway))];
    await makeMany(count - 1, async () => {
      const caller = await connect(overMcp(await rig.tenant(gateway)));
      await caller.call().finally(caller.close);
    });
    await warmUp(subjects[count]);
  }
  const results = await interleave(subjects);
  const rows = [];
  for (const [count, rounds] of Object.entries(results)) {
    const [, sessions] = /^pinfold_upstream_sessions (\d+)/m.exec(
      (await gateways[count].operator.get('/metrics')).text,
    );
    rows.push([count, sessions, residentMb(gateways[count].process), spread(rounds), ratio(rounds, results[1])]);
  }
  printTable(
    'Many tenants',
    ['tenants', 'live sessions', 'resident MB', "one tenant's calls a second", 'against alone'],
    rows,
  );
}

export async function neighbour(rig) {
  const gateway = await rig.gateway();
  const quiet = [overMcp(await rig.tenant(gateway))];
  const noisy = overMcp(await rig.tenant(gateway, { hang: 1 }));
  await warmUp(quiet);
  const flood = await rig.script('flood.js', { ENDPOINT: JSON.stringify(noisy) });
  const switchFlood = async (state) => (await fetch(`${flood}/${state}`)).json();

  const results = { quiet: [], 'beside a flood': [] };
  let refused;
  for (let round = 0; round < ROUNDS; round++) {
    results.quiet.push(await drive(quiet, { callers: 4, seconds: SECONDS }));
    await switchFlood('on');
    results['beside a flood'].push(await drive(quiet, { callers: 4, seconds: SECONDS }));
    refused = await switchFlood('off');
  }
  await gateway.kill();
  printTable(
    `A tenant with 4 callers, beside one with 512 calls hanging and ${Math.round(refused / ROUNDS / SECONDS)} refused a second`,
    ['', 'calls a second', 'p99, ms', 'p99 against quiet'],
    Object.entries(results).map(([name, rounds]) => [
      name,
      spread(rounds),
      spread(rounds, 'p99', 1),
      ratio(rounds, results.quiet, 'p99'),
    ]),
  );
}

export async function soak(rig) {
  const gateway = await rig.gateway();
  const endpoints = [overMcp(await rig.tenant(gateway))];
  const rows = [];
  for (let minute = 1; minute <= 5; minute++) {
    const samples = [];
    const sampler = setInterval(() => samples.push(residentMb(gateway.process)), 5000);
    const { perSecond } = await drive(endpoints, { seconds: 60 });
    clearInterval(sampler);
    rows.push([minute, Math.round(perSecond).toLocaleString('en'), median(samples)]);
  }
  printTable('Five minutes, 32 callers', ['minute', 'calls a second', 'resident MB'], rows);
}
