import { join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { accepts, freePort, launch, root, untilReady } from './processes.js';

/** Tools that neither print the environment nor fetch a URL. */
export const SAFE_TOOLS = [
  'echo',
  'get-sum',
  'get-structured-content',
  'get-tiny-image',
  'trigger-long-running-operation',
];

/** The real @modelcontextprotocol/server-everything, on loopback. */
export async function startEverything(port) {
  port ??= await freePort();
  const preload = pathToFileURL(join(root, 'scripts/loopback-only.js')).href;
  const server = join(root, 'node_modules/@modelcontextprotocol/server-everything/dist/index.js');
  const child = launch(process.execPath, ['--import', preload, server, 'streamableHttp'], { env: { PORT: port } });
  await untilReady(child, () => accepts(port), 'server-everything');
  return { url: `http://127.0.0.1:${port}/mcp`, port, close: () => child.stop('SIGKILL') };
}
