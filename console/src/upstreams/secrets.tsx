import { useState } from 'react';
import { write } from '../api/client';
import { useAction, useList } from '../api/hooks';
import type { Secret } from '../api/types';
import { useTenant } from '../shell/tenant';
import { Confirm } from '../ui/dialog';
import { announce, Failure, Loaded } from '../ui/feedback';
import { Button, Field, Form } from '../ui/forms';
import { Ago, Table } from '../ui/layout';

export function Secrets() {
  const path = `${useTenant().base}/secrets`;
  const secrets = useList<Secret>(path);
  const [name, setName] = useState('');
  const [value, setValue] = useState('');
  const save = useAction(async () => {
    await write('PUT', `${path}/${encodeURIComponent(name)}`, { value });
    announce(`Saved. A header can use it as {secret:${name}}.`);
    setName('');
    setValue('');
  });
  const replaces = secrets.data?.some((secret) => secret.name === name);
  return (
    <>
      <Loaded query={secrets}>{(all) => all.length > 0 && <SecretTable path={path} secrets={all} />}</Loaded>
      <Form className="fields" onSubmit={save.run}>
        <Field label="Secret’s name" placeholder="github-token" required value={name} onValue={setName} />
        <Field
          label="Secret’s value"
          type="password"
          autoComplete="new-password"
          required
          value={value}
          onValue={setValue}
        />
        <Button type="submit" isBusy={save.isBusy}>
          {replaces ? 'Replace secret' : 'Save secret'}
        </Button>
      </Form>
      <Failure error={save.error} />
    </>
  );
}

function SecretTable({ path, secrets }: { path: string; secrets: Secret[] }) {
  return (
    <Table label="Saved secrets" columns={['Name', 'Use it as', 'Saved', '']}>
      {secrets.map(({ name, updatedAt }) => (
        <tr key={name}>
          <td>{name}</td>
          <td className="mono">{`{secret:${name}}`}</td>
          <td>
            <Ago time={updatedAt} />
          </td>
          <td className="actions">
            <Confirm
              verb="Delete"
              subject={name}
              consequence="Its value is destroyed, and can’t be brought back."
              onConfirm={() => write('DELETE', `${path}/${encodeURIComponent(name)}`)}
            />
          </td>
        </tr>
      ))}
    </Table>
  );
}
