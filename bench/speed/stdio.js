import { join } from 'node:path';
import { createTenant } from '../../test/support/gateway.js';
import { ok } from '../../test/support/http.js';
import { root } from '../../test/support/processes.js';
import { drive } from './load.js';
import { overMcp } from './rig.js';
import { interleave, printTable, ratio, SHORT_TURNS, spread, warmUp } from './rounds.js';

const EVERYTHING = {
  name: 'server-everything',
  file: join(root, 'node_modules/@modelcontextprotocol/server-everything/dist/index.js'),
  argument: 'message',
};
const BARE = { name: 'A bare local server', file: join(root, 'bench/speed/local-upstream.js'), argument: 'text' };
const RECORDING_RELAY = 'bare relay, with a list and a record';

/** `echo` over stdio, with a process for each subject. */
export async function stdio(rig) {
  const gateway = await rig.gateway({ PINFOLD_ALLOW_COMMANDS: '1' });
  const otherReplica = await gateway.replica();
  for (const server of [EVERYTHING, BARE]) await compareOn(server, rig, gateway, otherReplica);
}

async function compareOn({ name, file, argument }, rig, gateway, otherReplica) {
  const guarded = (tenant) => [{ ...overMcp(tenant), argument }];
  const behind = async (script, env) => [
    { url: `${await rig.script(script, { SERVER: file, ...env })}/mcp`, argument },
  ];
  async function tenantWith(more) {
    const tenant = await createTenant(gateway);
    const settings = { command: process.execPath, args: [file], allowlist: ['echo'], ...more };
    await ok(gateway.operator.put(`/v1/tenants/${tenant.slug}/upstreams/main`, settings));
    return tenant;
  }
  const tenant = await tenantWith();
  // The relay that records copies these calls' entries.
  await drive(guarded(tenant), { seconds: 1 });
  const { DATABASE_URL } = gateway.env;

  const subjects = {
    'mcp-proxy': await behind('mcp-proxy.js'),
    'mcp-proxy, with its defaults': await behind('mcp-proxy.js', { DEFAULTS: '1' }),
    'bare relay': await behind('stdio-relay.js'),
    'bare relay, with a list': await behind('stdio-relay.js', { LISTS: '1' }),
    [RECORDING_RELAY]: await behind('stdio-relay.js', { LISTS: '1', DATABASE_URL }),
    'the same, waiting for callers': await behind('stdio-relay.js', { LISTS: '1', DATABASE_URL, EXPECTS: '1' }),
    Pinfold: guarded(tenant),
    'Pinfold, with `maxStalenessMs: 5000`': guarded(await tenantWith({ maxStalenessMs: 5000 })),
    'Pinfold, through the other replica': guarded(tenant.on(otherReplica)),
  };
  await warmUp(...Object.values(subjects));
  const results = await interleave(subjects, SHORT_TURNS);
  printTable(
    `${name}, 32 callers`,
    ['subject', 'calls a second', 'against mcp-proxy', 'against the relay with both', 'p99, ms'],
    Object.entries(results).map(([subject, rounds]) => [
      subject,
      spread(rounds),
      ratio(rounds, results['mcp-proxy']),
      ratio(rounds, results[RECORDING_RELAY]),
      spread(rounds, 'p99', 1),
    ]),
  );
}
