import { useState } from 'react';
import { write } from '../api/client';
import { useAction, useList } from '../api/hooks';
import type { Webhook } from '../api/types';
import { useTenant } from '../shell/tenant';
import { Copyable } from '../ui/copyable';
import { Confirm } from '../ui/dialog';
import { Failure, Loaded, Notice } from '../ui/feedback';
import { number } from '../ui/format';
import { Button, Field, Form, Select } from '../ui/forms';
import { Ago, Empty, PageHeader, Panel } from '../ui/layout';
import { Text } from '../ui/text';

const TROUBLE = ['drift.detected', 'tool.missing'];

export function AlertsPage() {
  const path = `${useTenant().base}/webhooks`;
  const webhooks = useList<Webhook>(path);
  return (
    <>
      <PageHeader title="Alerts" lead="Pinfold posts a signed message to your address when something changes." />
      <Loaded query={webhooks}>
        {(all) =>
          all.length > 0 ? (
            all.map((webhook) => <WebhookCard key={webhook.id} path={path} webhook={webhook} />)
          ) : (
            <Empty icon="alerts" title="Nobody is told of a drift">
              Add a webhook below, and hear of a drift before your users do.
            </Empty>
          )
        }
      </Loaded>
      <NewWebhook path={path} />
    </>
  );
}

function WebhookCard({ path, webhook }: { path: string; webhook: Webhook }) {
  const { id, url, types, pending, lastDeliveredAt, lastFailure } = webhook;
  return (
    <div className="card padded stack">
      <div className="panel-header">
        <div>
          <p className="mono">
            <Text value={url} />
          </p>
          <p className="muted">
            {types?.join(', ') ?? 'Every event'}
            {' · '}
            {lastDeliveredAt ? (
              <>
                last delivered <Ago time={lastDeliveredAt} />
              </>
            ) : (
              'nothing delivered yet'
            )}
            {pending > 0 && ` · ${number(pending)} waiting`}
          </p>
        </div>
        <Confirm
          verb="Remove"
          subject={url}
          consequence="Nothing more is sent to it."
          onConfirm={() => write('DELETE', `${path}/${id}`)}
        />
      </div>
      {lastFailure && (pending > 0 || lastFailure.at > (lastDeliveredAt ?? '')) && (
        <Notice tone="warn">
          A delivery failed <Ago time={lastFailure.at} />: <Text value={lastFailure.error} />
        </Notice>
      )}
    </div>
  );
}

function NewWebhook({ path }: { path: string }) {
  const [url, setUrl] = useState('');
  const [scope, setScope] = useState('trouble');
  const [secret, setSecret] = useState<string>();
  const add = useAction(async () => {
    const added = await write<{ secret: string }>('POST', path, {
      url,
      types: scope === 'trouble' ? TROUBLE : undefined,
    });
    setSecret(added.secret);
    setUrl('');
  });
  return (
    <Panel title="New webhook">
      <Form className="fields" onSubmit={add.run}>
        <Field
          label="URL"
          type="url"
          placeholder="https://example.com/hooks/pinfold"
          required
          value={url}
          onValue={setUrl}
        />
        <Select
          label="Send"
          value={scope}
          onValue={setScope}
          options={[
            ['trouble', 'Drifts and missing tools'],
            ['all', 'Every event'],
          ]}
        />
        <Button type="submit" kind="primary" isBusy={add.isBusy}>
          Add webhook
        </Button>
      </Form>
      <Failure error={add.error} />
      {secret && (
        <>
          <Notice tone="good">
            Copy the secret now. It won’t be shown again. Any Standard Webhooks library checks a message with it.
          </Notice>
          <Copyable label="Signing secret" text={secret} />
        </>
      )}
    </Panel>
  );
}
