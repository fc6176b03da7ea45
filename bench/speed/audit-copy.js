import pg from 'pg';

const TABLE = `audit_of_${process.pid}`;
const INSERT = `
  INSERT INTO ${TABLE} (tenant, seq, at, type, upstream, tool, call_id, hash, text)
  SELECT 'bench', f[1]::bigint, now(), f[2], 'main', 'echo', f[3], f[4], f[5]
  FROM (SELECT string_to_array(line, E'\\t') AS f FROM string_to_table($1, E'\\n') AS line OFFSET 0) batch`;

/** Costs PostgreSQL what the audit does, and Node next to nothing: each row repeats one that a gateway stored at `url`. */
export async function openAuditCopy(url) {
  const client = new pg.Client(url);
  await client.connect();
  await client.query(`CREATE TABLE ${TABLE} (LIKE audit INCLUDING ALL)`);
  const { rows } = await client.query('SELECT DISTINCT ON (type) type, hash, text FROM audit');
  const samples = Object.fromEntries(rows.map(({ type, hash, text }) => [type, `${hash}\t${text}`]));
  if (!samples['call.completed']) throw new Error('The audit has no completed call to copy.');
  const lines = [];
  let seq = 0;
  return {
    add: (type, id) => lines.push(`${++seq}\t${type}\tcall_${String(id).padStart(28, '0')}\t${samples[type]}`),
    store: () => client.query({ name: 'store', text: INSERT, values: [lines.splice(0).join('\n')] }),
  };
}
