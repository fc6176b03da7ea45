-- Indexed text is COLLATE "C": it compares faster, and sorts alike on every server.

CREATE TABLE stream_heads (
  tenant text COLLATE "C" NOT NULL,
  stream text COLLATE "C" NOT NULL,
  seq bigint NOT NULL,
  hash text NOT NULL,
  at timestamptz(3) NOT NULL,
  signature text NOT NULL,
  pruned_seq bigint NOT NULL DEFAULT 0,
  pruned_hash text,
  pruned_signature text,
  PRIMARY KEY (tenant, stream)
) WITH (fillfactor = 50);

CREATE TABLE events (
  tenant text COLLATE "C" NOT NULL,
  seq bigint NOT NULL,
  at timestamptz(3) NOT NULL,
  type text NOT NULL,
  text text NOT NULL,
  hash text NOT NULL,
  PRIMARY KEY (tenant, seq)
);

CREATE TABLE audit (
  tenant text COLLATE "C" NOT NULL,
  seq bigint NOT NULL,
  at timestamptz(3) NOT NULL,
  type text COLLATE "C" NOT NULL,
  reason text COLLATE "C",
  upstream text COLLATE "C",
  tool text COLLATE "C",
  call_id text COLLATE "C",
  text text NOT NULL,
  hash text NOT NULL,
  PRIMARY KEY (tenant, seq)
);
-- Time needs no index: it never goes back within a stream, so a search over seq finds it.
CREATE INDEX audit_by_type ON audit (tenant, type, seq);
CREATE INDEX audit_by_reason ON audit (tenant, reason, seq) WHERE reason IS NOT NULL;
CREATE INDEX audit_by_upstream ON audit (tenant, upstream, seq);
CREATE INDEX audit_by_tool ON audit (tenant, tool, seq);
CREATE INDEX audit_by_call ON audit (call_id);

CREATE TABLE contracts (
  tenant text COLLATE "C" NOT NULL,
  fingerprint text COLLATE "C" NOT NULL,
  text text NOT NULL,
  PRIMARY KEY (tenant, fingerprint)
);

CREATE FUNCTION refuse_rewrite() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
  -- Retention announces itself for the length of its transaction.
  IF TG_OP = 'DELETE' AND TG_TABLE_NAME = 'audit' AND current_setting('pinfold.pruning', true) = 'on' THEN
    RETURN NULL;
  END IF;
  RAISE EXCEPTION '% is append-only: % refused', TG_TABLE_NAME, TG_OP;
END $$;

CREATE TRIGGER append_only BEFORE UPDATE OR DELETE OR TRUNCATE ON events EXECUTE FUNCTION refuse_rewrite();
CREATE TRIGGER append_only BEFORE UPDATE OR DELETE OR TRUNCATE ON audit EXECUTE FUNCTION refuse_rewrite();
CREATE TRIGGER append_only BEFORE UPDATE OR DELETE OR TRUNCATE ON contracts EXECUTE FUNCTION refuse_rewrite();

CREATE TABLE tenants (
  slug text COLLATE "C" PRIMARY KEY,
  version integer NOT NULL,
  name text NOT NULL,
  status text NOT NULL,
  calls_per_minute integer,
  created_at text NOT NULL,
  revision integer NOT NULL,
  integrations text NOT NULL
);

CREATE TABLE keys (
  tenant text COLLATE "C" NOT NULL,
  id text COLLATE "C" NOT NULL,
  hash text COLLATE "C" NOT NULL UNIQUE,
  details text NOT NULL,
  PRIMARY KEY (tenant, id)
);

CREATE TABLE upstreams (
  tenant text COLLATE "C" NOT NULL,
  name text COLLATE "C" NOT NULL,
  revision integer NOT NULL,
  authority text NOT NULL,
  era text NOT NULL,
  settings text NOT NULL,
  PRIMARY KEY (tenant, name)
);

CREATE TABLE pins (
  tenant text COLLATE "C" NOT NULL,
  upstream text COLLATE "C" NOT NULL,
  tool text COLLATE "C" NOT NULL,
  fingerprint text NOT NULL,
  review text NOT NULL,
  PRIMARY KEY (tenant, upstream, tool)
);

CREATE TABLE data_keys (
  generation integer PRIMARY KEY,
  sealed text NOT NULL
);

CREATE TABLE secrets (
  tenant text COLLATE "C" NOT NULL,
  name text COLLATE "C" NOT NULL,
  sealed text NOT NULL,
  PRIMARY KEY (tenant, name)
);

CREATE TABLE upstream_sessions (
  tenant text COLLATE "C" NOT NULL,
  key text COLLATE "C" NOT NULL,
  epoch text NOT NULL,
  sealed text NOT NULL,
  PRIMARY KEY (tenant, key)
);

CREATE TABLE sightings (
  tenant text COLLATE "C" NOT NULL,
  upstream text COLLATE "C" NOT NULL,
  tool text COLLATE "C" NOT NULL,
  state text NOT NULL,
  drift_seq integer,
  fingerprint text,
  contract text,
  PRIMARY KEY (tenant, upstream, tool)
);

CREATE TABLE upstream_health (
  tenant text COLLATE "C" NOT NULL,
  upstream text COLLATE "C" NOT NULL,
  checked_at timestamptz(3) NOT NULL,
  error text,
  PRIMARY KEY (tenant, upstream)
);

CREATE TABLE outbox (
  id text COLLATE "C" PRIMARY KEY,
  kind text COLLATE "C" NOT NULL,
  tenant text NOT NULL,
  payload text NOT NULL,
  attempts integer NOT NULL DEFAULT 0,
  due_at timestamptz(3) NOT NULL DEFAULT CURRENT_TIMESTAMP
);
CREATE INDEX outbox_due ON outbox (kind, due_at);

CREATE TABLE webhook_status (
  tenant text COLLATE "C" NOT NULL,
  webhook text COLLATE "C" NOT NULL,
  last_delivered_at timestamptz(3),
  last_failed_at timestamptz(3),
  last_error text,
  PRIMARY KEY (tenant, webhook)
);

-- Prefixes every Redis key, so that gateways on different databases can share one Redis.
CREATE TABLE installation (id text PRIMARY KEY);
INSERT INTO installation VALUES (left(gen_random_uuid()::text, 8));
