import { createHmac, hash } from 'node:crypto';

const BLOCK_BYTES = 64;
const DIGEST_BYTES = 32;
const MAX_SHORT_LENGTH = 1024;

/**
 * HMAC-SHA256 in base64url, under a key of at most 64 bytes. Every call signs a short text, and setting up Node's own for
 * that takes 3% of a gateway's time. So a short one goes through the two hashes of RFC 2104 directly.
 */
export function hmacWith(key: Buffer): (text: string) => string {
  const padded = (pad: number, room: number) =>
    Buffer.alloc(BLOCK_BYTES + room, pad).map((byte, at) => byte ^ (key[at] ?? 0)) as Buffer;
  const inner = padded(0x36, 3 * MAX_SHORT_LENGTH);
  const outer = padded(0x5c, DIGEST_BYTES);
  return (text) => {
    if (text.length > MAX_SHORT_LENGTH) return createHmac('sha256', key).update(text).digest('base64url');
    const end = BLOCK_BYTES + inner.write(text, BLOCK_BYTES);
    outer.write(hash('sha256', inner.subarray(0, end), 'binary'), BLOCK_BYTES, 'binary');
    return hash('sha256', outer, 'base64url');
  };
}
