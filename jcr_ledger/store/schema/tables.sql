-- The record. The text of every statement in this folder is part of the format, and never changes.
-- docs/format.md describes each column.

CREATE TABLE events (
  seq INTEGER PRIMARY KEY,
  event_id TEXT NOT NULL,
  session_id TEXT NOT NULL,
  reading INTEGER NOT NULL,
  verb TEXT NOT NULL,
  intent TEXT NOT NULL,
  actor TEXT NOT NULL,
  timestamp TEXT,
  client TEXT,
  agent_id TEXT,
  parent_event_id TEXT,
  tool_name TEXT,
  mcp_server TEXT,
  call_id TEXT,
  step_key TEXT,
  weight INTEGER,
  outcome TEXT,
  exit_code INTEGER,
  decided_by TEXT,
  basis TEXT,
  permission_mode TEXT,
  model TEXT,
  input_tokens INTEGER,
  output_tokens INTEGER,
  cache_read_tokens INTEGER,
  cache_write_tokens INTEGER,
  relayed INTEGER,
  source_id TEXT,
  version INTEGER,
  line INTEGER,
  size INTEGER,
  data TEXT,
  input_digest BLOB,
  output_digest BLOB,
  text_digest BLOB,
  previous_event_hash TEXT,
  event_hash TEXT NOT NULL
);
CREATE UNIQUE INDEX events_by_id ON events (event_id);
CREATE INDEX events_by_chain ON events (session_id, reading);
CREATE INDEX events_by_step_key ON events (step_key) WHERE step_key IS NOT NULL;

-- Beside the events, and covered by their digests.

CREATE TABLE texts (
  seq INTEGER PRIMARY KEY,
  salt BLOB NOT NULL,
  text TEXT,
  cwd TEXT
);

CREATE TABLE details (
  seq INTEGER NOT NULL,
  n INTEGER NOT NULL,
  kind TEXT NOT NULL,
  label TEXT NOT NULL,
  value TEXT,
  line INTEGER,
  PRIMARY KEY (seq, n)
) WITHOUT ROWID;
CREATE INDEX details_by_value ON details (kind, value);

CREATE TABLE snapshots (
  seq INTEGER PRIMARY KEY,
  source_id TEXT NOT NULL,
  session_id TEXT NOT NULL,
  client TEXT NOT NULL,
  format TEXT NOT NULL,
  is_document INTEGER NOT NULL,
  agent_id TEXT,
  version INTEGER NOT NULL,
  purpose TEXT NOT NULL,
  change TEXT NOT NULL,
  complete INTEGER NOT NULL,
  first_line INTEGER NOT NULL,
  lines INTEGER NOT NULL,
  bytes_read INTEGER NOT NULL,
  steps INTEGER NOT NULL,
  unknown INTEGER NOT NULL,
  damaged INTEGER NOT NULL,
  record_counts TEXT NOT NULL,
  fingerprint TEXT NOT NULL,
  privacy_key_id TEXT NOT NULL,
  policy TEXT NOT NULL,
  reader_version INTEGER NOT NULL,
  redactor_version INTEGER NOT NULL,
  reading INTEGER NOT NULL,
  head TEXT,
  state TEXT NOT NULL,
  marks BLOB NOT NULL
);
CREATE INDEX snapshots_by_source ON snapshots (source_id, version);
CREATE INDEX snapshots_by_session ON snapshots (session_id, reader_version);
CREATE INDEX snapshots_of_rewrites ON snapshots (session_id) WHERE change = 'rewritten';

CREATE TABLE chunks (
  seq INTEGER PRIMARY KEY,
  data BLOB NOT NULL
);

-- The tree over the events, and its signed roots.

CREATE TABLE tree_nodes (
  level INTEGER NOT NULL,
  position INTEGER NOT NULL,
  hash BLOB NOT NULL,
  PRIMARY KEY (level, position)
) WITHOUT ROWID;

CREATE TABLE checkpoints (
  size INTEGER PRIMARY KEY,
  note TEXT NOT NULL
);

-- Lets an import pass over unchanged files. No view reads it, and a row with a wrong seal is ignored.

CREATE TABLE seen_files (
  place TEXT NOT NULL PRIMARY KEY,
  stamp TEXT NOT NULL,
  source_id TEXT NOT NULL,
  size INTEGER NOT NULL,
  seal TEXT NOT NULL
) WITHOUT ROWID;
