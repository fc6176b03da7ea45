// Installs and builds, when either is out of date. It needs nothing but Node.
import { readdirSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { root, run, runNode } from './run.js';

function modifiedAt(path) {
  const stat = statSync(join(root, path), { throwIfNoEntry: false });
  if (!stat?.isDirectory()) return stat?.mtimeMs ?? 0;
  return Math.max(stat.mtimeMs, ...readdirSync(join(root, path)).map((name) => modifiedAt(join(path, name))));
}

if (modifiedAt('node_modules/.package-lock.json') < modifiedAt('package-lock.json')) {
  console.error('Installing dependencies...');
  run('npm', ['ci', '--include=dev', '--ignore-scripts', '--no-audit', '--no-fund', '--loglevel=error'], {
    shell: process.platform === 'win32',
  });
}

const sources = ['src', 'console', 'prisma', 'tsconfig.json', 'package-lock.json'];
if (!modifiedAt('dist/main.js') || modifiedAt('.cache/built') < Math.max(...sources.map(modifiedAt))) {
  console.error('Building...');
  runNode('scripts/build.js');
}
