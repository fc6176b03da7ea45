import type { Json, JsonObject } from './json';

export interface Page<T> {
  data: T[];
  nextCursor: string | null;
}

export interface Me {
  role: 'operator' | 'admin' | 'caller';
  id: string;
  name: string;
  tenant: string | null;
}

export interface Tenant {
  slug: string;
  name: string;
  status: 'active' | 'suspended';
  mcpUrl: string;
  createdAt: string;
}

export interface Key {
  id: string;
  name: string;
  role: 'admin' | 'caller';
  tools: string[] | null;
  callsPerMinute: number | null;
  expiresAt: string | null;
  createdAt: string;
}

export interface Secret {
  name: string;
  updatedAt: string;
}

export interface Webhook {
  id: string;
  url: string;
  types: string[] | null;
  pending: number;
  lastDeliveredAt: string | null;
  lastFailure: { at: string; error: string } | null;
}

export type Contract = JsonObject & { name: string };

export interface Snapshot {
  fingerprint: string;
  contract: Contract;
}

export type OfferedTool = Snapshot & { name: string };

export interface UpstreamSettings {
  url: string;
  allowlist: string[];
  headers: Record<string, string>;
  prefix: string;
  argumentPins: Record<string, JsonObject>;
  readOnly?: 'heuristic' | 'strict' | null;
  ignore: string[];
  maxStalenessMs?: number;
  firstByteTimeoutMs?: number;
  silenceTimeoutMs?: number;
}

export type ToolStatus = 'ok' | 'drifted' | 'missing';

export interface Upstream extends UpstreamSettings {
  name: string;
  health: { checkedAt: string; error: string | null } | null;
  tools: { name: string; status: ToolStatus; fingerprint: string }[];
}

export type Risk = 'high' | 'breaking' | 'low';

export interface Change {
  path: string;
  before?: Json;
  after?: Json;
  risk: Risk;
  summary: string;
  hiddenCharacters?: string[];
}

export interface Drift {
  upstream: string;
  tool: string;
  pinned: Snapshot;
  observed: Snapshot;
  changes: Change[];
  risk: Risk;
  reverted: boolean;
  firstSeenAt: string;
  refusedCalls: number;
  lastRefusedAt: string | null;
  refusedCallers: { id: string; name: string; calls: number }[];
}

export interface Entry {
  seq: number;
  at: string;
  type: string;
  actor: { id: string; name: string };
  data: JsonObject;
}

export interface Stats {
  bucketMs: number;
  /** The refusals are among the calls. */
  data: { at: string; calls: number; refusals: number }[];
}

export type Verification = { ok: true } | { ok: false; stream: string; seq: number };
