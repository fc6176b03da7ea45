import { type DynamicModule, Module, type Provider } from '@nestjs/common';
import { requireKey } from './config/generated-keys.js';
import { Settings } from './config/settings.js';
import { Coordination } from './coordination/coordination.js';
import { LocalCoordination } from './coordination/local-coordination.js';
import { loadKeyring } from './database/data-keys.js';
import { Database } from './database/database.js';
import { CallerPaths } from './http/caller-paths.js';
import { HttpServer } from './http/http-server.js';
import { Jobs } from './jobs/jobs.js';
import { LocalJobs } from './jobs/local-jobs.js';
import { MemoryOutbox, Outbox, PostgresOutbox } from './jobs/outbox.js';
import { Keyring } from './keyring.js';
import { Log } from './log/log.js';
import { MemoryLog, type WriteLines } from './log/memory-log.js';
import { PostgresLog } from './log/postgres-log.js';
import { Shutdown } from './shutdown.js';

/** What exists before the modules do. */
export interface Host {
  settings: Settings;
  shutdown: Shutdown;
  http: HttpServer;
}

interface Services {
  database?: Database;
  keyring: Keyring;
  log: Log;
  outbox: Outbox;
  coordination: Coordination;
  jobs: Jobs;
  paths: CallerPaths;
}

/** The log, coordination and jobs for each way to run. Drivers are imported only by the way that uses them. */
@Module({})
export class PlatformModule {
  static async withDatabase(host: Host): Promise<DynamicModule> {
    const { settings, shutdown } = host;
    const { DATABASE_URL, REDIS_URL, PINFOLD_PREVIOUS_SECRET_KEY } = settings.env;
    const secretKey = requireKey(settings, 'PINFOLD_SECRET_KEY');

    const database = await (await import('./database/open-database.js')).openDatabase(settings);
    shutdown.onStop(database.close);
    if (DATABASE_URL) {
      const { holdReplicaLock } = await import('./database/replica-lock.js');
      shutdown.onStop(await holdReplicaLock(DATABASE_URL, REDIS_URL !== undefined));
    }
    const keyring = await loadKeyring(database, secretKey, PINFOLD_PREVIOUS_SECRET_KEY);

    return provide(host, {
      database,
      keyring,
      log: new PostgresLog(database, keyring),
      outbox: new PostgresOutbox(database),
      paths: new CallerPaths(settings),
      ...(REDIS_URL ? await onRedis(REDIS_URL, `pinfold:${database.installation}`) : inProcess()),
    });
  }

  static inMemory(host: Host, tenant: string, writeLog: WriteLines): DynamicModule {
    return provide(host, {
      keyring: new Keyring(),
      log: new MemoryLog(writeLog),
      outbox: new MemoryOutbox(),
      paths: new CallerPaths(host.settings, tenant),
      ...inProcess(),
    });
  }
}

const inProcess = () => ({ coordination: new LocalCoordination(), jobs: new LocalJobs() });

async function onRedis(url: string, prefix: string) {
  const { RedisCoordination } = await import('./coordination/redis-coordination.js');
  const { BullJobs } = await import('./jobs/bull-jobs.js');
  return { coordination: await RedisCoordination.open(url, `${prefix}:`), jobs: new BullJobs(url, `${prefix}:jobs`) };
}

function provide({ settings, shutdown, http }: Host, services: Services): DynamicModule {
  shutdown.onStop(() => services.coordination.close());
  shutdown.onStop(() => services.log.flush());
  shutdown.onStop(() => services.jobs.close());
  const providers: Provider[] = [
    { provide: Settings, useValue: settings },
    { provide: Shutdown, useValue: shutdown },
    { provide: HttpServer, useValue: http },
    { provide: CallerPaths, useValue: services.paths },
    { provide: Keyring, useValue: services.keyring },
    { provide: Log, useValue: services.log },
    { provide: Outbox, useValue: services.outbox },
    { provide: Coordination, useValue: services.coordination },
    { provide: Jobs, useValue: services.jobs },
    ...(services.database ? [{ provide: Database, useValue: services.database }] : []),
  ];
  return { module: PlatformModule, global: true, providers, exports: providers };
}
