import { existsSync } from 'node:fs';
import { readTextFile } from '../text-file.js';

/** Adds the working folder's `.env` to the environment. What is set already wins. */
export async function loadEnvFile(): Promise<void> {
  if (!existsSync('.env')) return;
  const { parse } = await import('dotenv');
  for (const [name, value] of Object.entries(parse(readTextFile('.env')))) process.env[name] ??= value;
}
