import { absent, accept, type Decision, faulty } from '../tenants/rules/decision.js';
import type { TenantState, Webhook } from '../tenants/rules/state.js';

/** Each can occupy one worker, so this also bounds what a tenant's slow receivers cost the others. */
export const MAX_WEBHOOKS = 20;

const [SECOND, MINUTE, HOUR] = [1000, 60_000, 3_600_000];
const RETRY_DELAYS_MS = [
  2 * SECOND,
  5 * SECOND,
  15 * SECOND,
  MINUTE,
  5 * MINUTE,
  30 * MINUTE,
  2 * HOUR,
  8 * HOUR,
  16 * HOUR,
];

/** No secret's name has a colon. */
export const sealedName = (id: string) => `webhook:${id}`;

export function addWebhook(state: TenantState, webhook: Omit<Webhook, 'createdAt'>, sealed: string): Decision {
  if (state.webhooks.size >= MAX_WEBHOOKS) {
    return faulty('webhooks', `a tenant has at most ${MAX_WEBHOOKS}; delete one first`);
  }
  return { ...accept({ type: 'webhook.added', data: webhook }), sealed: { [sealedName(webhook.id)]: sealed } };
}

export function removeWebhook(state: TenantState, id: string): Decision {
  if (!state.webhooks.has(id)) return absent('webhook');
  return { ...accept({ type: 'webhook.removed', data: { id } }), sealed: { [sealedName(id)]: null } };
}

/** The wait after so many failed tries. Undefined when it is time to give up. */
export const retryDelayMs = (tries: number): number | undefined => RETRY_DELAYS_MS[tries - 1];
