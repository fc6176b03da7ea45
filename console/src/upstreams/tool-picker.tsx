import { useId, useState } from 'react';
import type { Contract, OfferedTool, ToolStatus, Upstream } from '../api/types';
import { ContractBody, Hints, isReadOnly, matches } from '../contracts/contract-view';
import { parametersOf } from '../contracts/parameters';
import { Button, Field, RemoveButton } from '../ui/forms';
import { Gradually } from '../ui/layout';
import { Text } from '../ui/text';
import { type DraftProps, patched } from './draft';
import { ToolStatusBadge } from './status';

interface Choice {
  name: string;
  /** Absent for a pinned tool that the upstream does not offer now. */
  contract?: Contract;
  status?: ToolStatus;
}

/** Whatever is pinned or ticked comes first and stays listed, so that saving never drops a tool unseen. */
function choicesOf(offer: OfferedTool[], saved: Upstream['tools'], ticked: string[]): Choice[] {
  const contracts = new Map(offer.map(({ name, contract }) => [name, contract]));
  const statuses = new Map(saved.map(({ name, status }) => [name, status]));
  const names = new Set([...statuses.keys(), ...contracts.keys(), ...ticked]);
  return [...names].map((name) => ({ name, contract: contracts.get(name), status: statuses.get(name) }));
}

export function ToolPicker({
  offer,
  saved,
  draft,
  edit,
}: DraftProps & { offer: OfferedTool[]; saved: Upstream['tools'] }) {
  const [search, setSearch] = useState('');
  const found = choicesOf(offer, saved, draft.allowlist).filter(({ name, contract }) =>
    matches(contract ?? { name }, search),
  );
  const tick = (choices: Choice[]) =>
    edit({ allowlist: [...new Set([...draft.allowlist, ...choices.map(({ name }) => name)])] });
  const untick = (choices: Choice[]) => {
    const names = new Set(choices.map(({ name }) => name));
    edit({ allowlist: draft.allowlist.filter((name) => !names.has(name)) });
  };

  return (
    <>
      <div className="row">
        <Field label="Find a tool" isBare type="search" placeholder="Find a tool" value={search} onValue={setSearch} />
        <Button onClick={() => tick(found.filter(({ contract }) => contract && isReadOnly(contract)))}>
          Tick read-only
        </Button>
        <Button onClick={() => tick(found)}>Tick all</Button>
        <Button onClick={() => untick(found)}>Untick all</Button>
      </div>
      {found.length === 0 && (
        <p className="muted">{search ? 'No tool matches that.' : 'This server offers no tools.'}</p>
      )}
      <Gradually items={found} step={50}>
        {(shown) => (
          <ul className="tools">
            {shown.map((choice) => {
              const { name, contract, status } = choice;
              const isTicked = draft.allowlist.includes(name);
              return (
                <li key={name} className="pickable">
                  <div className="row">
                    <label className="tick mono">
                      <input type="checkbox" checked={isTicked} onChange={() => (isTicked ? untick : tick)([choice])} />
                      <Text value={name} />
                    </label>
                    {status && <ToolStatusBadge status={status} />}
                    {contract && <Hints contract={contract} />}
                  </div>
                  {contract && <ContractBody contract={contract} />}
                  {isTicked && <ArgumentPins {...{ choice, draft, edit }} />}
                </li>
              );
            })}
          </ul>
        )}
      </Gradually>
    </>
  );
}

function ArgumentPins({ choice: { name: tool, contract }, draft: { pins }, edit }: DraftProps & { choice: Choice }) {
  const listId = useId();
  const own = pins.filter((pin) => pin.tool === tool);
  return (
    <div className="stack tight">
      {own.map((pin, at) => (
        <div key={at} className="fields">
          <Field
            label="Pinned argument"
            list={listId}
            value={pin.argument}
            onValue={(argument) => edit({ pins: patched(pins, pin, { argument }) })}
          />
          <Field
            label="Must equal (JSON)"
            placeholder={'"main", 42 or true'}
            value={pin.value}
            onValue={(value) => edit({ pins: patched(pins, pin, { value }) })}
          />
          <RemoveButton label="Remove this pin" onClick={() => edit({ pins: pins.filter((one) => one !== pin) })} />
        </div>
      ))}
      {own.length > 0 && (
        <datalist id={listId}>
          {parametersOf(contract?.inputSchema)
            .filter(({ name }) => !name.includes('.'))
            .map(({ name }) => (
              <option key={name} value={name} />
            ))}
        </datalist>
      )}
      <button className="link" onClick={() => edit({ pins: [...pins, { tool, argument: '', value: '' }] })}>
        Pin an argument
      </button>
    </div>
  );
}
