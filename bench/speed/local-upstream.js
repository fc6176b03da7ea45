// upstream.js's 20 tools over stdio. Its list is ready-made, so what is measured is the subject.
import { createInterface } from 'node:readline';
import { contract } from './contract.js';

const list = JSON.stringify({ tools: Array.from({ length: 20 }, (_, n) => contract(n)) });

function resultOf(method, params) {
  if (method === 'tools/list') return list;
  if (method === 'tools/call') return JSON.stringify({ content: [{ type: 'text', text: params.arguments.text }] });
  if (method !== 'initialize') return '{}';
  return '{"protocolVersion":"2025-06-18","capabilities":{"tools":{}},"serverInfo":{"name":"bench","version":"1"}}';
}

const answers = [];

createInterface(process.stdin).on('line', (line) => {
  const { id, method, params } = JSON.parse(line);
  if (id === undefined) return;
  if (answers.length === 0) process.nextTick(() => process.stdout.write(answers.splice(0).join('')));
  answers.push(`{"jsonrpc":"2.0","result":${resultOf(method, params)},"id":${JSON.stringify(id)}}\n`);
});
