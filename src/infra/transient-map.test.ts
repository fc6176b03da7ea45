import { expect, test } from 'vitest';
import { TransientMap } from './transient-map.js';

test('it keeps the rest when one is deleted, and can be filled again once it is empty', () => {
  const map = new TransientMap();
  for (const round of [1, 2]) {
    map.set('a', round);
    map.set('b', -round);
    map.delete('a');
    map.delete('unknown');
    expect([map.size, map.get('a'), map.get('b'), [...map.values()]]).toEqual([1, undefined, -round, [-round]]);
    map.delete('b');
    expect([map.size, map.get('b'), [...map.values()]]).toEqual([0, undefined, []]);
  }
});
