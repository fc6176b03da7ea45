// Runs Prisma's CLI without its native schema engine: a download that generate, validate and format don't need.
import { runNode } from './run.js';

runNode('node_modules/prisma/build/index.js', process.argv.slice(2), {
  env: { PRISMA_SCHEMA_ENGINE_BINARY: process.execPath, CHECKPOINT_DISABLE: '1', ...process.env },
});
