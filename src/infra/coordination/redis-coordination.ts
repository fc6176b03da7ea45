import { randomUUID } from 'node:crypto';
import type { Redis } from 'ioredis';
import { batched } from '../batched.js';
import { logger } from '../logger.js';
import { connectRedis } from '../redis.js';
import { repeat } from '../repeat.js';
import { Coordination, CoordinationUnavailable, type Listener, type Quota, type SpentQuota } from './coordination.js';
import { LocalCoordination } from './local-coordination.js';

const LEASE = `
  local holder = redis.call('get', KEYS[1])
  if holder and holder ~= ARGV[1] then return 0 end
  redis.call('set', KEYS[1], ARGV[1], 'px', ARGV[2])
  return 1`;

const RELEASE = `if redis.call('get', KEYS[1]) == ARGV[1] then redis.call('del', KEYS[1]) end`;

const TAKE = `
  for i, key in ipairs(KEYS) do
    if tonumber(redis.call('get', key) or 0) >= tonumber(ARGV[i + 1]) then return {i, redis.call('pttl', key)} end
  end
  for _, key in ipairs(KEYS) do
    if redis.call('incr', key) == 1 then redis.call('pexpire', key, ARGV[1]) end
  end`;

const TIMEOUT_MS = 1000;
const PING_MS = 2000;

export class RedisCoordination extends Coordination {
  private readonly local = new LocalCoordination();
  private readonly channels = new Set<string>();
  /** Starts each published message, so that a replica skips what it has delivered to itself. */
  private readonly sender = randomUUID();
  private readonly commands: Redis;
  private readonly subscriber: Redis;
  private subscribedAt = Infinity;
  private readonly stopProbing = repeat('a probe of Redis', PING_MS, () => this.probe());

  private constructor(
    url: string,
    private readonly prefix: string,
  ) {
    super();
    this.commands = connect(url);
    this.subscriber = connect(url);
    // Nothing tells a subscriber of a failover, so it follows the connection that writes.
    this.commands.on('reconnecting', () => this.subscriber.status === 'ready' && this.subscriber.disconnect(true));
    this.subscriber.on('ready', () => void this.listenTo([...this.channels]));
    this.subscriber.on('close', () => (this.subscribedAt = Infinity));
    this.subscriber.on('message', (channel: string, message: string) => {
      if (message.startsWith(this.sender)) return;
      void this.local.publish(channel.slice(prefix.length), message.slice(this.sender.length));
    });
  }

  /** A Redis that is down does not stop the start: the gateway serves without it, and joins when it is back. */
  static async open(url: string, prefix: string): Promise<RedisCoordination> {
    const coordination = new RedisCoordination(url, prefix);
    await Promise.allSettled([coordination.commands.connect(), coordination.subscriber.connect()]);
    if (!coordination.available) logger.warn('REDIS_URL does not answer; starting without it');
    return coordination;
  }

  get available(): boolean {
    return this.commands.status === 'ready' && this.subscriber.status === 'ready';
  }

  async publish(channel: string, message: string): Promise<boolean> {
    void this.local.publish(channel, message);
    return this.commands.publish(this.prefix + channel, this.sender + message).then(
      () => true,
      () => false,
    );
  }

  async subscribe(channel: string, listener: Listener): Promise<void> {
    await this.local.subscribe(channel, listener);
    this.channels.add(this.prefix + channel);
    await this.listenTo([this.prefix + channel]);
  }

  async catchUp(): Promise<number> {
    const isAnswered = await this.subscriber.ping().catch(() => false);
    return isAnswered && this.available ? this.subscribedAt : Infinity;
  }

  /** The calls of a burst each ask about their session. */
  readonly get = batched(async (keys) => {
    const values = await this.commands.mget(keys.map((key) => this.prefix + key)).catch(unavailable);
    return new Map(keys.map((key, at) => [key, values[at] ?? undefined]));
  });

  async set(key: string, value: string, ttlMs: number): Promise<void> {
    await this.commands.set(this.prefix + key, value, 'PX', ttlMs).catch(unavailable);
  }

  async lease(name: string, holder: string, ttlMs: number): Promise<boolean> {
    return (await this.commands.eval(LEASE, 1, this.prefix + name, holder, ttlMs).catch(unavailable)) === 1;
  }

  async release(name: string, holder: string): Promise<void> {
    await this.commands.eval(RELEASE, 1, this.prefix + name, holder).catch(unavailable);
  }

  async take(quotas: Quota[], windowMs: number): Promise<SpentQuota | undefined> {
    const keys = quotas.map(({ name }) => this.prefix + name);
    const limits = quotas.map(({ limit }) => limit);
    try {
      const spent = (await this.commands.eval(TAKE, keys.length, ...keys, windowMs, ...limits)) as number[] | null;
      return spent ? { quota: quotas[spent[0]! - 1]!, retryAfterMs: Math.max(1, spent[1]!) } : undefined;
    } catch {
      return this.local.take(quotas, windowMs);
    }
  }

  async close(): Promise<void> {
    this.stopProbing();
    this.commands.disconnect();
    this.subscriber.disconnect();
    await this.local.close();
  }

  /** A subscriber would never notice a Redis that has gone silent, and only a write shows one that is no longer the primary. */
  private probe(): void {
    this.subscriber.ping().catch(() => undefined);
    this.set('probe', '', PING_MS).catch(() => undefined);
  }

  private async listenTo(channels: string[]): Promise<void> {
    if (channels.length === 0) return;
    // If this fails, the next 'ready' tries again.
    const count = await this.subscriber.subscribe(...channels).catch(() => 0);
    this.subscribedAt = count === this.channels.size ? performance.now() : Infinity;
  }
}

function connect(url: string): Redis {
  return connectRedis(url, {
    lazyConnect: true,
    enableOfflineQueue: false,
    autoResubscribe: false,
    autoResendUnfulfilledCommands: false,
    maxRetriesPerRequest: 0,
    commandTimeout: TIMEOUT_MS,
    socketTimeout: 2 * TIMEOUT_MS,
  });
}

function unavailable(cause: unknown): never {
  throw new CoordinationUnavailable('Redis cannot be reached', { cause });
}
