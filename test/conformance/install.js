import { execFileSync } from 'node:child_process';
import { existsSync, mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { delimiter, dirname, join } from 'node:path';
import { launch, root } from '../support/processes.js';

const folder = join(root, '.cache', 'conformance');
const run = (command, args, options) => execFileSync(command, args, { stdio: ['ignore', 2, 2], ...options });

function node22() {
  const [major, minor] = process.versions.node.split('.').map(Number);
  if (major > 22 || (major === 22 && minor >= 19)) return process.execPath;
  const node = join(folder, 'node', 'bin', 'node');
  try {
    if (!existsSync(node))
      run('micromamba', ['create', '-qy', '-p', join(folder, 'node'), '-c', 'conda-forge', 'nodejs=22']);
  } catch (cause) {
    throw new Error('Run this on Node 22.19 or newer, or install micromamba so that it can fetch one.', { cause });
  }
  return node;
}

/** Installs the programs of this folder's package.json, once, and returns what runs one of them to its end. */
export function installPrograms() {
  mkdirSync(folder, { recursive: true });
  const node = node22();
  const env = { ...process.env, PATH: dirname(node) + delimiter + process.env.PATH, NO_COLOR: '1' };
  const manifest = readFileSync(new URL('package.json', import.meta.url), 'utf8');
  const stamp = join(folder, 'installed');
  if (!existsSync(stamp) || readFileSync(stamp, 'utf8') !== manifest) {
    writeFileSync(join(folder, 'package.json'), manifest);
    run('npm', ['install', '--ignore-scripts', '--no-audit', '--no-fund', '--loglevel=error'], { cwd: folder });
    writeFileSync(stamp, manifest);
  }
  return async (program, args) => {
    // A home of their own keeps them from reading or writing the user's settings.
    const child = launch(node, [join(folder, 'node_modules', '.bin', program), ...args], {
      cwd: folder,
      env: { ...env, HOME: folder },
    });
    return { code: await child.exited, stdout: child.out, stderr: child.err };
  };
}
