import { chmodSync, existsSync, mkdirSync, rmSync, writeFileSync } from 'node:fs';
import { root, runNode } from './run.js';

process.chdir(root);
rmSync('dist', { recursive: true, force: true });
runNode('scripts/prisma.js', ['generate', '--no-hints']);
// Types are checked by `npm run typecheck`.
runNode('node_modules/typescript/bin/tsc', ['--noCheck']);
if (existsSync('console')) runNode('node_modules/vite/bin/vite.js', ['build', 'console', '--logLevel', 'warn']);
chmodSync('dist/main.js', 0o755);
mkdirSync('.cache', { recursive: true });
writeFileSync('.cache/built', '');
