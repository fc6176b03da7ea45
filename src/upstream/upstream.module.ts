import { Module } from '@nestjs/common';
import { stored } from '../platform/database/database.js';
import { Bookmarks } from './bookmarks.js';
import { Egress } from './egress.js';
import { Lines } from './lines.js';
import { Peers } from './peers.js';
import { SessionDirectory } from './session-directory.js';
import { MemorySessionStore, PostgresSessionStore, SessionStore } from './session-store.js';
import { StreamLeases } from './stream-leases.js';
import { Upstreams } from './upstreams.js';

@Module({
  providers: [
    stored(SessionStore, (database) => (database ? new PostgresSessionStore(database) : new MemorySessionStore())),
    Egress,
    Peers,
    Bookmarks,
    StreamLeases,
    SessionDirectory,
    Lines,
    Upstreams,
  ],
  exports: [Upstreams, Egress],
})
export class UpstreamModule {}
