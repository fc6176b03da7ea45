import { execFileSync } from 'node:child_process';
import { existsSync, readdirSync } from 'node:fs';
import { delimiter, join } from 'node:path';
import { root } from './processes.js';

const condaFolder = (name) => join(root, '.cache', 'conda', name);

function find(program, packageName) {
  const debian = existsSync('/usr/lib/postgresql') ? readdirSync('/usr/lib/postgresql').sort((a, b) => b - a) : [];
  const folders = [
    ...process.env.PATH.split(delimiter),
    ...debian.map((version) => `/usr/lib/postgresql/${version}/bin`),
    join(condaFolder(packageName), 'bin'),
  ];
  return folders.map((folder) => join(folder, program)).find((path) => existsSync(path));
}

/** The path of a program. One that is missing is installed from conda-forge, or by apt for root. */
export function requireProgram(program, packageName) {
  const found = find(program, packageName);
  if (found) return found;

  const run = (command, ...args) => execFileSync(command, args, { stdio: ['ignore', 2, 2] });
  if (find('micromamba', '')) {
    run('micromamba', 'create', '-qy', '-p', condaFolder(packageName), '-c', 'conda-forge', packageName);
  } else if (process.getuid?.() === 0 && find('apt-get', '')) {
    run('apt-get', 'update', '-qq');
    run('env', 'DEBIAN_FRONTEND=noninteractive', 'apt-get', 'install', '-qqy', packageName);
  }
  const installed = find(program, packageName);
  if (installed) return installed;
  const command =
    process.platform === 'darwin' ? 'brew install postgresql redis' : 'sudo apt-get install postgresql redis-server';
  throw new Error(`The tests need ${program}. Install it with: ${command}`);
}
