import { expect, onTestFinished, test } from 'vitest';
import { FAULTS } from '../bench/drill/faults.js';
import { launch, root } from './support/processes.js';

test('the promises hold through every fault of the short drill', { timeout: 600_000 }, async () => {
  const drill = launch(process.execPath, ['bench/drill.js', '--short'], { cwd: root, lastResort: 'SIGTERM' });
  onTestFinished(() => drill.stop());
  expect(await drill.exited, drill.out + drill.err).toBe(0);
  for (const { title } of Object.values(FAULTS)) expect(drill.out).toContain(`| ${title} `);
});
