import { useState } from 'react';
import { withQuery } from '../api/client';
import { useQuery } from '../api/hooks';
import type { Contract } from '../api/types';
import { ContractBody, Hints, matches } from '../contracts/contract-view';
import { setQuery } from '../shell/router';
import { useTenant } from '../shell/tenant';
import { Loaded } from '../ui/feedback';
import { counted, moment } from '../ui/format';
import { Field } from '../ui/forms';
import { Gradually } from '../ui/layout';
import { MomentField } from '../ui/moment-field';
import { Text } from '../ui/text';

/** The tools as callers were served them at a moment, or now. */
export function Surface({ at }: { at?: string }) {
  const { base } = useTenant();
  const surface = useQuery<{ tools: Contract[] }>(withQuery(`${base}/surface`, { at }));
  const [search, setSearch] = useState('');
  const when = at ? `at ${moment(at)}` : 'now';
  return (
    <div className="card padded stack">
      <div className="fields">
        <MomentField
          label="Moment (empty for now)"
          value={at}
          onValue={(time) => setQuery({ at: time }, { replace: true })}
        />
        <Field label="Find a tool" type="search" value={search} onValue={setSearch} />
      </div>
      <Loaded query={surface}>
        {({ tools }) => (
          <>
            <h2>
              {counted(tools.length, 'tool')} served {when}
            </h2>
            <Gradually items={tools.filter((tool) => matches(tool, search))} step={50}>
              {(shown) => (
                <ul className="tools">
                  {shown.map((contract) => (
                    <li key={contract.name}>
                      <div className="row">
                        <strong className="mono">
                          <Text value={contract.name} />
                        </strong>
                        <Hints contract={contract} />
                      </div>
                      <ContractBody contract={contract} />
                    </li>
                  ))}
                </ul>
              )}
            </Gradually>
          </>
        )}
      </Loaded>
    </div>
  );
}
