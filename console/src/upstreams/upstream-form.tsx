import { useEffect, useState } from 'react';
import { ApiError, bodyOf, readAll, send, write } from '../api/client';
import { useAction } from '../api/hooks';
import type { OfferedTool, Upstream } from '../api/types';
import { navigate } from '../shell/router';
import { useTenant } from '../shell/tenant';
import { announce, Failure, Notice } from '../ui/feedback';
import { counted } from '../ui/format';
import { Button, Field, Form, SLUG } from '../ui/forms';
import { Disclosure, Panel } from '../ui/layout';
import { addressOf, type Draft, toDraft, toSettings } from './draft';
import { Secrets } from './secrets';
import { HeaderFields, MoreFields } from './settings-fields';
import { ToolPicker } from './tool-picker';

export interface Saved {
  upstream: Upstream;
  etag?: string;
}

export function UpstreamForm({ saved: current }: { saved?: Saved }) {
  const { base } = useTenant();
  // The version that the form was filled from, which later reads must not replace.
  const [saved, setSaved] = useState(current);
  const [name, setName] = useState(saved?.upstream.name ?? '');
  const [draft, setDraft] = useState(() => toDraft(saved?.upstream));
  const [offer, setOffer] = useState<OfferedTool[]>();
  const edit = (changes: Partial<Draft>) => setDraft((last) => ({ ...last, ...changes }));
  const pinned = saved?.upstream.tools ?? [];
  const dropped = pinned.filter((tool) => !draft.allowlist.includes(tool.name));

  const probe = useAction(async () => {
    const response = await send(`${base}/probe`, { method: 'POST', body: addressOf(draft) });
    setOffer((await bodyOf<{ tools: OfferedTool[] }>(response)).tools);
  });
  useEffect(() => void (saved && probe.run()), []);

  const save = useAction(async () => {
    if (!saved) await assertFree(base, name);
    const path = `${base}/upstreams/${encodeURIComponent(name)}`;
    const upstream = await write<Upstream>('PUT', path, toSettings(draft), saved?.etag).catch(explainConflict);
    const read = new Set([...pinned, ...(offer ?? [])].map(({ fingerprint }) => fingerprint));
    const unread = upstream.tools.filter(({ fingerprint }) => !read.has(fingerprint)).map((tool) => tool.name);
    if (unread.length > 0) {
      setSaved({ upstream });
      await probe.run();
      throw new Error(
        `Saved, but the server changed ${unread.join(', ')} after you looked. Read what is pinned now, and untick what you don’t trust.`,
      );
    }
    announce(`Saved ${name}, with ${counted(upstream.tools.length, 'tool')} pinned.`);
    navigate(`${base}/upstreams`);
  });

  return (
    <>
      <Panel title="Server" lead="A streamable-HTTP MCP server. Looking at it pins nothing.">
        <Form className="fields" onSubmit={probe.run}>
          {!saved && <Field label="Name" placeholder="github" required {...SLUG} value={name} onValue={setName} />}
          <Field
            label="URL"
            inputMode="url"
            placeholder="https://mcp.example.com/mcp"
            required
            value={draft.url}
            onValue={(url) => edit({ url })}
          />
          <Button type="submit" kind={offer || saved ? undefined : 'primary'} isBusy={probe.isBusy}>
            Show its tools
          </Button>
        </Form>
        <Disclosure summary="Headers and secrets" isOpen={draft.headers.length > 0}>
          <p className="muted">
            Save a token as a secret, then name it in a header: <code>{'Bearer {secret:NAME}'}</code>. Write a value
            that is no secret as <code>{'{literal:VALUE}'}</code>.
          </p>
          <Secrets />
          <HeaderFields draft={draft} edit={edit} />
        </Disclosure>
        <Disclosure summary="More settings">
          <MoreFields draft={draft} edit={edit} />
        </Disclosure>
        <Failure error={probe.error} />
      </Panel>
      {(offer || saved) && (
        <>
          <Panel
            title="Tools"
            lead="A tool is pinned as it is when you first save it. Saving again never accepts a drift."
          >
            <ToolPicker offer={offer ?? []} saved={pinned} draft={draft} edit={edit} />
          </Panel>
          <div className="card action-bar stack">
            <Failure error={save.error} />
            {dropped.length > 0 && (
              <Notice tone="warn">Saving takes {counted(dropped.length, 'tool')} away from callers.</Notice>
            )}
            <div className="row spread">
              <strong>{counted(draft.allowlist.length, 'tool')} ticked</strong>
              <Button
                kind="primary"
                disabled={draft.allowlist.length === 0}
                isBusy={save.isBusy}
                onClick={() => save.run()}
              >
                Save upstream
              </Button>
            </div>
          </div>
        </>
      )}
    </>
  );
}

/** The API would replace an upstream of the same name. */
async function assertFree(base: string, name: string): Promise<void> {
  if (!name) throw new Error('Give the upstream a name.');
  const upstreams = await readAll<Upstream>(`${base}/upstreams`);
  if (upstreams.some((upstream) => upstream.name === name))
    throw new Error(`There is already an upstream named ${name}. Choose another name.`);
}

function explainConflict(error: Error): never {
  if (!(error instanceof ApiError && error.status === 412)) throw error;
  throw new Error(
    'This upstream changed while you were editing, so nothing was saved. Reload the page to start from the latest.',
  );
}
