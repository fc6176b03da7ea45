import type { JWTVerifyGetKey } from 'jose';
import { type Dispatcher, request } from 'undici';
import { codeOf } from '../../platform/failure.js';

const MAX_BYTES = 256 * 1024;
/** Anyone can send a token, so neither an unknown key id nor a failure may cause a fetch more often than this. */
const COOLDOWN_MS = 5000;

export class KeySetUnavailable extends Error {}

/** An issuer's public keys, cached by jose and fetched under the egress rules. */
export async function remoteKeySet(url: string, dispatcher: Dispatcher): Promise<JWTVerifyGetKey> {
  const { createRemoteJWKSet, customFetch } = await import('jose');
  let failure: { error: KeySetUnavailable; at: number } | undefined;

  return createRemoteJWKSet(new URL(url), {
    cooldownDuration: COOLDOWN_MS,
    [customFetch]: async (_url: string, { signal }: { signal: AbortSignal }) => {
      if (failure && Date.now() - failure.at < COOLDOWN_MS) throw failure.error;
      try {
        return Response.json(await download(url, dispatcher, signal));
      } catch (cause) {
        const error =
          cause instanceof KeySetUnavailable ? cause : new KeySetUnavailable(codeOf(cause) ?? 'no key set came');
        failure = { error, at: Date.now() };
        throw error;
      }
    },
  });
}

async function download(url: string, dispatcher: Dispatcher, signal: AbortSignal): Promise<unknown> {
  const { statusCode, body } = await request(url, { dispatcher, signal, headers: { accept: 'application/json' } });
  const chunks: Buffer[] = [];
  let size = 0;
  for await (const chunk of body as AsyncIterable<Buffer>) {
    if ((size += chunk.length) > MAX_BYTES)
      throw new KeySetUnavailable(`the key set is larger than ${MAX_BYTES} bytes`);
    chunks.push(chunk);
  }
  if (statusCode !== 200) throw new KeySetUnavailable(`the issuer answered ${statusCode}`);
  return JSON.parse(Buffer.concat(chunks).toString());
}
