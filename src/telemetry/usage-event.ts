import { randomUUID } from 'node:crypto';

/** What is known of one dispatched message. It has no room for arguments, results or keys. */
export interface Usage {
  tenant: string;
  envelope: 'native' | 'sdk' | 'rest';
  method: string;
  isNotification?: boolean;
  durationMs: number;
  /** A refusal's reason, or the kind of failure. Absent on success. */
  errorType?: string;
  tool?: string;
  protocolVersion?: string;
  clientName?: string;
  clientVersion?: string;
  session?: string;
}

/** PostHog removes a duplicate only when uuid, event, timestamp and distinct id all match, so all are fixed here. */
export interface UsageEvent {
  uuid: string;
  event: string;
  timestamp: number;
  tenant: string;
  properties: Record<string, string | number | boolean | undefined>;
}

const EVENT_NAMES = new Map([
  ['initialize', '$mcp_initialize'],
  ['tools/list', '$mcp_tools_list'],
  ['tools/call', '$mcp_tool_call'],
]);

const MAX_TEXT_LENGTH = 200;

export function toEvent(usage: Usage): UsageEvent {
  return {
    uuid: randomUUID(),
    event: (usage.isNotification ? undefined : EVENT_NAMES.get(usage.method)) ?? 'mcp_message',
    timestamp: Date.now(),
    tenant: usage.tenant,
    properties: {
      method: clip(usage.method),
      tenant: usage.tenant,
      envelope: usage.envelope,
      $mcp_server_name: 'pinfold',
      $mcp_tool_name: clip(usage.tool),
      $mcp_duration_ms: Math.round(usage.durationMs),
      $mcp_is_error: usage.errorType !== undefined,
      $mcp_error_type: usage.errorType,
      $mcp_protocol_version: clip(usage.protocolVersion),
      $mcp_client_name: clip(usage.clientName),
      $mcp_client_version: clip(usage.clientVersion),
      $session_id: usage.session,
      $process_person_profile: false,
    },
  };
}

/** Callers choose these texts. Cutting makes a copy, since a slice would keep the whole of a huge one alive. */
function clip(text: string | undefined): string | undefined {
  if (text === undefined || text.length <= MAX_TEXT_LENGTH) return text;
  return Buffer.from(text.slice(0, MAX_TEXT_LENGTH)).toString();
}
