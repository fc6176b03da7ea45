import ipaddr from 'ipaddr.js';
import type { IncomingMessage } from 'node:http';
import { isIP } from 'node:net';
import type { Settings } from '../config/settings.js';
import { Problem } from './problem.js';

export function isLoopback(host: string): boolean {
  return host === 'localhost' || (isIP(host) !== 0 && ipaddr.process(host).range() === 'loopback');
}

/** Host and Origin checks, against DNS rebinding and against pages of other sites. */
export class BrowserRules {
  private readonly hostnames: Set<string>;
  private readonly origins: Set<string>;
  /** On an open interface with no name given, the gateway can't know what it is called. */
  private readonly anyHost: boolean;
  private readonly keyless: boolean;

  constructor({ env, keyless }: Settings) {
    this.keyless = keyless;
    const publicUrl = env.PINFOLD_PUBLIC_URL ? [new URL(env.PINFOLD_PUBLIC_URL)] : [];
    const named = [...publicUrl.map((url) => url.hostname), ...env.PINFOLD_ALLOWED_HOSTS];
    this.hostnames = new Set(['localhost', env.HOST.toLowerCase(), ...named]);
    this.origins = new Set([...publicUrl.map((url) => url.origin), ...env.PINFOLD_ALLOWED_ORIGINS]);
    this.anyHost = named.length === 0 && !isLoopback(env.HOST);
  }

  refusal({ method, url, headers: { host = '', origin } }: IncomingMessage): Problem | undefined {
    const known = this.isOwnHost(host);
    // A rebound page's GET has no Origin, so only a key would stop it. MCP's own stream answers no question.
    const isOpenToPages = this.keyless && (method === 'GET' || method === 'HEAD') && url !== '/mcp';
    if (!known && (!this.anyHost || isOpenToPages)) {
      const advice = 'Name it in PINFOLD_PUBLIC_URL or PINFOLD_ALLOWED_HOSTS.';
      return new Problem(403, 'host_not_allowed', `This gateway does not answer to that Host. ${advice}`);
    }
    if (origin === undefined || this.origins.has(origin)) return undefined;
    if (known && (origin === `http://${host}` || origin === `https://${host}`)) return undefined;
    const advice = 'Name it in PINFOLD_PUBLIC_URL or PINFOLD_ALLOWED_ORIGINS.';
    return new Problem(403, 'origin_not_allowed', `Pages from that Origin may not call this gateway. ${advice}`);
  }

  /** An address can't be rebound, so only names need to be known. */
  private isOwnHost(host: string): boolean {
    const hostname = host.replace(/:\d*$/, '').toLowerCase();
    return this.hostnames.has(hostname) || isIP(hostname.replace(/^\[(.*)\]$/, '$1')) !== 0;
  }
}
