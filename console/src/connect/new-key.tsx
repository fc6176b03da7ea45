import { useState } from 'react';
import { write } from '../api/client';
import { useAction } from '../api/hooks';
import type { Key } from '../api/types';
import { useTenant } from '../shell/tenant';
import { Failure } from '../ui/feedback';
import { DAY, namesIn } from '../ui/format';
import { Button, Field, Form, Select } from '../ui/forms';
import { Disclosure } from '../ui/layout';

export type IssuedKey = Key & { key: string };

const BLANK = { name: '', role: 'caller', days: '', tools: '', callsPerMinute: '' };

export function NewKey({ onIssued }: { onIssued: (issued: IssuedKey) => void }) {
  const { base } = useTenant();
  const [form, setForm] = useState(BLANK);
  const bound = (name: keyof typeof BLANK) => ({
    value: form[name],
    onValue: (value: string) => setForm({ ...form, [name]: value }),
  });
  const isCaller = form.role === 'caller';

  const issue = useAction(async () => {
    const tools = namesIn(form.tools);
    const issued = await write<IssuedKey>('POST', `${base}/keys`, {
      name: form.name.trim(),
      role: form.role,
      expiresAt: form.days ? new Date(Date.now() + Number(form.days) * DAY).toISOString() : null,
      tools: isCaller && tools.length > 0 ? tools : null,
      callsPerMinute: isCaller && form.callsPerMinute ? Number(form.callsPerMinute) : null,
    });
    onIssued(issued);
    setForm(BLANK);
  });

  return (
    <Form className="stack" onSubmit={issue.run}>
      <div className="fields">
        <Field label="Who is it for?" placeholder="support-agent" required {...bound('name')} />
        <Select
          label="Role"
          {...bound('role')}
          options={[
            ['caller', 'Caller: uses tools'],
            ['admin', 'Admin: uses this console'],
          ]}
        />
        <Select
          label="Expires"
          {...bound('days')}
          options={[['', 'Never'], ...['7', '30', '90', '365'].map((days) => [days, `In ${days} days`] as const)]}
        />
        <Button type="submit" kind="primary" isBusy={issue.isBusy}>
          Create key
        </Button>
      </div>
      {isCaller && (
        <Disclosure summary="Limit what it may call">
          <div className="grid">
            <Field
              label="Only these tools"
              hint="Separated by commas, with their prefixes."
              placeholder="All tools"
              {...bound('tools')}
            />
            <Field label="Calls a minute" type="number" min={1} placeholder="No limit" {...bound('callsPerMinute')} />
          </div>
        </Disclosure>
      )}
      <Failure error={issue.error} />
    </Form>
  );
}
