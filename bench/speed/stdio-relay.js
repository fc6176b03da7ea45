// The ceiling for a guard of a local server: it checks no key, compares no list and hashes nothing.
// With LISTS a call first waits for a fresh list, and with DATABASE_URL for its stored record too. Calls of one burst share both.
// With EXPECTS a burst also waits for the callers that were just answered, as in Pinfold.
import { spawn } from 'node:child_process';
import { createServer } from 'node:http';
import { createInterface } from 'node:readline';
import { endOfBurst, endOfTurn, noteCallBegun, noteCallEnded } from '../../dist/infra/bursts.js';
import { openAuditCopy } from './audit-copy.js';

const { SERVER, PORT, LISTS, DATABASE_URL, EXPECTS } = process.env;
const { stdin, stdout } = spawn(process.execPath, [SERVER], { stdio: ['pipe', 'pipe', 'ignore'] });
const audit = DATABASE_URL ? await openAuditCopy(DATABASE_URL) : undefined;

/** The bench's servers write an answer's id last. */
const idAt = (line) => line.lastIndexOf(':') + 1;
const waiting = new Map();
let lastId = 0;

createInterface(stdout).on('line', (line) => {
  const id = Number(line.slice(idAt(line), -1));
  waiting.get(id)?.(line);
  waiting.delete(id);
});

function send(message) {
  if (stdin.writableCorked === 0) {
    stdin.cork();
    process.nextTick(() => stdin.uncork());
  }
  stdin.write(`${JSON.stringify(message)}\n`);
}

function ask(method, params) {
  send({ jsonrpc: '2.0', id: ++lastId, method, params });
  return new Promise((resolve) => waiting.set(lastId, resolve));
}

let latestRound = Promise.resolve();
let hasLeft = true;

function nextRound() {
  if (!hasLeft) return latestRound;
  hasLeft = false;
  return (latestRound = latestRound.then(endOfBurst).then(() => {
    hasLeft = true;
    return Promise.all([ask('tools/list', {}), audit?.store()]);
  }));
}

async function relay({ id, method, params }, response) {
  if (method !== 'tools/call') return response.end();
  await endOfTurn();
  if (EXPECTS) noteCallBegun();
  audit?.add('call.admitted', id);
  if (LISTS) await nextRound();
  const line = await ask(method, params);
  await endOfTurn();
  audit?.add('call.completed', id);
  if (EXPECTS) noteCallEnded();
  response.setHeader('content-type', 'application/json').end(`${line.slice(0, idAt(line))}${id}}`);
}

const clientInfo = { name: 'bench', version: '1' };
await ask('initialize', { protocolVersion: '2025-06-18', capabilities: {}, clientInfo });
send({ jsonrpc: '2.0', method: 'notifications/initialized' });

createServer({ keepAliveTimeout: 600_000 }, (request, response) => {
  let body = '';
  request.on('data', (chunk) => (body += chunk));
  request.on('end', () => relay(JSON.parse(body), response));
}).listen(PORT, '127.0.0.1');
