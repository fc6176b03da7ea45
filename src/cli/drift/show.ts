import { AdminClient } from '../common/admin-client.js';
import { printJson } from '../common/print-json.js';
import { print } from '../common/terminal.js';
import { currentFingerprint, openDrifts, printDrift, type Selection } from './open-drifts.js';

export async function showDrifts(selection: Selection): Promise<void> {
  const drifts = await openDrifts(AdminClient.fromEnvironment(), selection);
  if (selection.json) return printJson(drifts);
  if (drifts.length === 0) return print('No open drifts.');
  for (const drift of drifts) {
    printDrift(drift, print);
    // This line gets pasted into a shell, so it leaves out the tool's name, which the upstream chose.
    const command = `pinfold drift approve ${drift.upstream} --tenant ${drift.tenant}`;
    print(`  To approve: ${command} --fingerprint ${currentFingerprint(drift)}`);
    print();
  }
}
