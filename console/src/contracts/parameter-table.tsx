import type { Json } from '../api/json';
import { Badge } from '../ui/feedback';
import { Gradually } from '../ui/layout';
import { Text } from '../ui/text';
import { compareParameters, type ComparedParameter, type Parameter } from './parameters';

const STATUS = {
  added: <Badge tone="good">New</Badge>,
  removed: <Badge tone="bad">Removed</Badge>,
  changed: <Badge tone="warn">Changed</Badge>,
  same: null,
};

/** The shape of a schema, with each field that came, went or changed marked. */
export function ParameterTable({ title, before, after }: { title: string; before?: Json; after?: Json }) {
  const rows = compareParameters(before, after);
  if (rows.length === 0) return null;
  return (
    <Gradually items={rows} step={30}>
      {(shown) => (
        <table className="parameters">
          <caption>{title}</caption>
          <tbody>
            {shown.map((row, at) => (
              <Row key={at} {...row} />
            ))}
          </tbody>
        </table>
      )}
    </Gradually>
  );
}

function Row({ status, before, after }: ComparedParameter) {
  const { name, description } = (after ?? before)!;
  const compared = (show: (parameter: Parameter) => string) => {
    const [old, now] = [show((before ?? after)!), show((after ?? before)!)];
    if (old === now) return <Text value={now} />;
    return (
      <>
        <del>
          <Text value={old} />
        </del>{' '}
        <ins>
          <Text value={now} />
        </ins>
      </>
    );
  };
  return (
    <tr className={status}>
      <th scope="row" className="mono">
        <Text value={name} />
      </th>
      <td className="mono">{compared(({ type }) => type)}</td>
      <td className="need">{compared(({ isRequired }) => (isRequired ? 'required' : 'optional'))}</td>
      <td className="about">
        <Text value={description} />
      </td>
      <td className="status">{STATUS[status]}</td>
    </tr>
  );
}
