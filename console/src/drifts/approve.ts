import { ApiError, write } from '../api/client';
import type { Drift } from '../api/types';
import { announce } from '../ui/feedback';
import { counted } from '../ui/format';

export const toolId = ({ upstream, tool }: Drift) => `${upstream}/${tool}`;

/** Names what the reader saw. A tick belongs to this, and so lapses when the tool changes again. */
export const reviewId = (drift: Drift) =>
  `${toolId(drift)} ${drift.pinned.fingerprint} ${drift.observed.fingerprint} ${drift.reverted}`;

export const itemFor = ({ upstream, tool }: Drift, fingerprint: string) => ({ upstream, tool, fingerprint });

/** What ends the refusals: the contract that the upstream offers now. */
export const remedyFor = (drift: Drift) => itemFor(drift, (drift.reverted ? drift.pinned : drift.observed).fingerprint);

export async function approve(base: string, items: ReturnType<typeof itemFor>[], note: string): Promise<void> {
  await write('POST', `${base}/approvals`, { items, note: note.trim() || undefined }).catch((error: Error) => {
    if (!(error instanceof ApiError && error.status === 409)) throw error;
    throw new Error(
      'Nothing was approved, because a tool changed again while you were reading. Its new diff is marked.',
    );
  });
  announce(`Approved ${items.length === 1 ? items[0]!.tool : counted(items.length, 'tool')}.`);
  // The button that had the focus is about to go.
  document.getElementById('content')?.focus({ preventScroll: true });
}
