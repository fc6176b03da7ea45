import { useState } from 'react';
import { reveal } from '../../../src/contracts/hidden-characters';
import { useList, useQuery } from '../api/hooks';
import type { Contract, Key, Upstream } from '../api/types';
import { isReadOnly } from '../contracts/contract-view';
import { Link } from '../shell/router';
import { useTenant } from '../shell/tenant';
import { Copyable } from '../ui/copyable';
import { Loaded, Notice } from '../ui/feedback';
import { Select } from '../ui/forms';
import { PageHeader, Panel } from '../ui/layout';
import { KeyTable } from './key-table';
import { type IssuedKey, NewKey } from './new-key';
import { clientConfig, curlCommand } from './snippets';

export function ConnectPage() {
  const tenant = useTenant();
  const keys = useList<Key>(`${tenant.base}/keys`);
  const [issued, setIssued] = useState<IssuedKey>();
  const caller = issued?.role === 'caller' ? issued : undefined;
  const key = caller?.key ?? 'YOUR_CALLER_KEY';
  return (
    <>
      <PageHeader title="Connect" lead="Give each client a key of its own, so that the audit can tell them apart." />
      <Panel title="Make a key">
        <NewKey onIssued={setIssued} />
        {issued && (
          <>
            <Notice tone="good">
              Copy the key now. It won’t be shown again{caller && ', and it is filled in below'}.
            </Notice>
            <Copyable label="New key" text={issued.key} />
          </>
        )}
      </Panel>
      <Panel title="Point a client at Pinfold">
        <Copyable label="MCP client configuration" text={clientConfig(tenant, key)} />
        <CurlExample callerKey={key} allowed={caller?.tools} />
      </Panel>
      <Panel title="Keys">
        <Loaded query={keys}>{(all) => <KeyTable keys={all} />}</Loaded>
      </Panel>
    </>
  );
}

function CurlExample({ callerKey, allowed }: { callerKey: string; allowed?: string[] | null }) {
  const tenant = useTenant();
  const surface = useQuery<{ tools: Contract[] }>(`${tenant.base}/surface`);
  const upstreams = useList<Upstream>(`${tenant.base}/upstreams`).data ?? [];
  const [chosen, setChosen] = useState('');
  const argumentPins = new Map(
    upstreams.flatMap(({ prefix, argumentPins }) =>
      Object.entries(argumentPins).map(([tool, pins]) => [prefix + tool, pins]),
    ),
  );
  return (
    <Loaded query={surface}>
      {(served) => {
        const tools = served.tools.filter(({ name }) => allowed?.includes(name) ?? true);
        const tool = tools.find(({ name }) => name === chosen) ?? tools.find(isReadOnly) ?? tools[0];
        if (!tool) {
          return (
            <p className="muted">
              There is no tool to call yet. <Link to={`${tenant.base}/add-upstream`}>Add an upstream</Link> to get a
              curl command here.
            </p>
          );
        }
        return (
          <>
            <div className="grid">
              <Select
                label="Or try a tool from a terminal"
                value={tool.name}
                onValue={setChosen}
                options={tools.map(({ name }) => [name, reveal(name)])}
              />
            </div>
            <Copyable label="curl" text={curlCommand(tenant, callerKey, tool, argumentPins.get(tool.name))} />
          </>
        );
      }}
    </Loaded>
  );
}
