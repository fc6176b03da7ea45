import { createStore } from './store';

const STORED_KEY = 'pinfold.key';

/** The key lives as long as the tab does, and leaves it only in the Authorization header. */
export const session = createStore<{ key: string | null; endedBecause?: string }>({
  key: sessionStorage.getItem(STORED_KEY),
});

export function startSession(key: string): void {
  sessionStorage.setItem(STORED_KEY, key);
  session.set({ key });
}

export function endSession(endedBecause?: string): void {
  sessionStorage.removeItem(STORED_KEY);
  session.set({ key: null, endedBecause });
}
