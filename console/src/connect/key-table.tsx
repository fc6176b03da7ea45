import { write } from '../api/client';
import type { Key } from '../api/types';
import { useTenant } from '../shell/tenant';
import { Confirm } from '../ui/dialog';
import { Badge } from '../ui/feedback';
import { counted, number } from '../ui/format';
import { Ago, Gradually, Table } from '../ui/layout';
import { Text } from '../ui/text';

function reachOf({ role, tools, callsPerMinute }: Key): string {
  if (role === 'admin') return 'Admin';
  const which = tools ? counted(tools.length, 'tool') : 'all tools';
  return `Calls ${which}${callsPerMinute ? `, ${number(callsPerMinute)} a minute` : ''}`;
}

function Expiry({ time }: { time: string | null }) {
  if (!time) return 'Never expires';
  return Date.parse(time) > Date.now() ? (
    <>
      Expires <Ago time={time} />
    </>
  ) : (
    <Badge tone="warn">Expired</Badge>
  );
}

export function KeyTable({ keys }: { keys: Key[] }) {
  const { base } = useTenant();
  if (keys.length === 0) return <p className="muted">There are none yet. Make one above for each client.</p>;
  return (
    <Gradually items={keys.toSorted((a, b) => b.createdAt.localeCompare(a.createdAt))} step={25}>
      {(shown) => (
        <Table label="Issued keys" columns={['Name', 'Role', 'Created', 'Expiry', '']}>
          {shown.map((key) => (
            <tr key={key.id}>
              <td>
                <Text value={key.name} />
              </td>
              <td title={key.tools?.join(', ')}>{reachOf(key)}</td>
              <td>
                <Ago time={key.createdAt} />
              </td>
              <td>
                <Expiry time={key.expiresAt} />
              </td>
              <td className="actions">
                <Confirm
                  verb="Revoke"
                  subject={key.name}
                  consequence="Its very next request is refused."
                  onConfirm={() => write('DELETE', `${base}/keys/${key.id}`)}
                />
              </td>
            </tr>
          ))}
        </Table>
      )}
    </Gradually>
  );
}
