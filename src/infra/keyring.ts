import { createCipheriv, createDecipheriv, hkdfSync, randomBytes, timingSafeEqual } from 'node:crypto';
import { hmacWith } from './hmac.js';

const IV_BYTES = 12;
const TAG_BYTES = 16;

/** AES-256-GCM. `context` says what the value is and whose, so that it can't be moved to another row. */
export function encrypt(key: Buffer, plain: string, context: string): string {
  const iv = randomBytes(IV_BYTES);
  const cipher = createCipheriv('aes-256-gcm', key, iv).setAAD(Buffer.from(context));
  return Buffer.concat([iv, cipher.update(plain, 'utf8'), cipher.final(), cipher.getAuthTag()]).toString('base64url');
}

export function decrypt(key: Buffer, sealed: string, context: string): string | undefined {
  const bytes = Buffer.from(sealed, 'base64url');
  try {
    const decipher = createDecipheriv('aes-256-gcm', key, bytes.subarray(0, IV_BYTES), { authTagLength: TAG_BYTES });
    decipher.setAAD(Buffer.from(context)).setAuthTag(bytes.subarray(-TAG_BYTES));
    return Buffer.concat([decipher.update(bytes.subarray(IV_BYTES, -TAG_BYTES)), decipher.final()]).toString('utf8');
  } catch {
    return undefined;
  }
}

export function sameText(a: string, b: string): boolean {
  const [left, right] = [Buffer.from(a), Buffer.from(b)];
  return left.length === right.length && timingSafeEqual(left, right);
}

const derive = (dataKey: Buffer, use: string) => Buffer.from(hkdfSync('sha256', dataKey, '', `pinfold ${use}`, 32));

/**
 * Seals and signs with the newest data key, and opens and verifies with any.
 * Each output starts with its key's generation, as in `k0.…`.
 */
export class Keyring {
  private readonly generations: { sealing: Buffer; mac: (text: string) => string }[];

  constructor(dataKeys: Buffer[] = [randomBytes(32)]) {
    this.generations = dataKeys.map((key) => ({ sealing: derive(key, 'seal'), mac: hmacWith(derive(key, 'sign')) }));
  }

  seal(plain: string, context: string): string {
    const generation = this.generations.length - 1;
    return `k${generation}.${encrypt(this.generations[generation]!.sealing, plain, context)}`;
  }

  open(sealed: string, context: string): string | undefined {
    const keys = this.generations[generationOf(sealed)];
    return keys && decrypt(keys.sealing, sealed.slice(sealed.indexOf('.') + 1), context);
  }

  /** `purpose` keeps a signature made for one use from passing for another. */
  sign(purpose: string, text: string, generation = this.generations.length - 1): string {
    return `k${generation}.${this.generations[generation]!.mac(`${purpose}\n${text}`)}`;
  }

  verify(purpose: string, text: string, signature: string): boolean {
    const generation = generationOf(signature);
    return generation in this.generations && sameText(this.sign(purpose, text, generation), signature);
  }
}

export function generationOf(output: string): number {
  return Number(/^k(\d+)\./.exec(output)?.[1]);
}
