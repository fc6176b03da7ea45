#!/usr/bin/env node
import { Command } from 'commander';
import { serve } from './cli/serve.js';
import { loadEnvFile } from './platform/config/env-file.js';
import { Failure } from './platform/failure.js';

const program = new Command('pinfold');
program.command('serve').description('run the multi-tenant gateway').action(serve);

try {
  await loadEnvFile();
  await program.parseAsync();
} catch (error) {
  console.error(error instanceof Failure ? error.message : error);
  process.exit(1);
}
