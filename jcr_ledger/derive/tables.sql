-- The derived tables. Each starts with `seq`, for rows about a step, or with `session_id`, and has a primary key.
-- That is all that store/blocks.py needs to sign a table. List any column with free text in `schema.TEXT_COLUMNS`.

CREATE TABLE summary_blocks (
  session_id TEXT NOT NULL,
  first_seq INTEGER NOT NULL,
  last_seq INTEGER NOT NULL,
  reading INTEGER NOT NULL,
  notes BLOB NOT NULL,
  made_at INTEGER NOT NULL,
  salt BLOB NOT NULL,
  plain_digest BLOB NOT NULL,
  text_digest BLOB NOT NULL,
  PRIMARY KEY (session_id, first_seq)
) WITHOUT ROWID;

CREATE TABLE summary_sessions (
  session_id TEXT NOT NULL PRIMARY KEY,
  reading INTEGER NOT NULL,
  client TEXT,
  started_at TEXT,
  ended_at TEXT,
  project_seq INTEGER,
  title_seq INTEGER,
  origin_seq INTEGER,
  human_prompts INTEGER NOT NULL,
  tool_calls INTEGER NOT NULL,
  failed_calls INTEGER NOT NULL,
  denied_calls INTEGER NOT NULL,
  compactions INTEGER NOT NULL,
  subagents INTEGER NOT NULL,
  removed_steps INTEGER NOT NULL,
  output_tokens INTEGER NOT NULL,
  -- Here and below, a cost is in nanodollars. It covers the responses that have a price, and is null if none has.
  cost INTEGER,
  unpriced_responses INTEGER NOT NULL
) WITHOUT ROWID;

-- What a session itself shows of its repository.
CREATE TABLE summary_repositories (
  session_id TEXT NOT NULL PRIMARY KEY,
  in_git INTEGER NOT NULL,
  -- The top of its checkout as far as that is known, and the last part of the repository's name.
  folder TEXT,
  name TEXT COLLATE NOCASE,
  -- The remote's path, or the main checkout's if the disk showed that there is no remote.
  identity TEXT,
  -- A JSON array of the folders whose sessions may know more, the nearest first.
  folders_around TEXT
) WITHOUT ROWID;
CREATE INDEX summary_repositories_by_folder ON summary_repositories (folder, name, identity) WHERE identity IS NOT NULL;
CREATE INDEX summary_repositories_by_name ON summary_repositories (name, identity) WHERE identity IS NOT NULL;
CREATE INDEX summary_repositories_unnamed ON summary_repositories (folder, name) WHERE in_git AND identity IS NULL;

CREATE TABLE summary_agents (
  session_id TEXT NOT NULL,
  agent_id TEXT NOT NULL,
  call_seq INTEGER,
  label_seq INTEGER,
  imported INTEGER NOT NULL,
  PRIMARY KEY (session_id, agent_id)
) WITHOUT ROWID;

CREATE TABLE summary_calls (
  seq INTEGER PRIMARY KEY,
  counted INTEGER NOT NULL,
  outcome TEXT NOT NULL,
  decided_by TEXT NOT NULL,
  -- The basis, where the decider is inferred from the circumstances and no step holds one.
  inferred TEXT,
  result_seq INTEGER,
  basis_seq INTEGER,
  parent_seq INTEGER,
  prompt_seq INTEGER,
  -- The events that hold the input that really ran, a truer mode and server, and a request for approval.
  input_seq INTEGER NOT NULL,
  context_seq INTEGER,
  request_seq INTEGER,
  action TEXT NOT NULL,
  -- Where a command ran, if its input names another folder than the session was in.
  folder TEXT
);
CREATE INDEX summary_calls_by_parent ON summary_calls (parent_seq) WHERE parent_seq IS NOT NULL;

-- A file that a call changes, a request that it makes or a risk that it takes.
CREATE TABLE summary_effects (
  seq INTEGER NOT NULL,
  n INTEGER NOT NULL,
  kind TEXT NOT NULL,
  label TEXT NOT NULL,
  severity TEXT,
  method TEXT,
  origin TEXT,
  value TEXT,
  folder TEXT,
  PRIMARY KEY (seq, n)
) WITHOUT ROWID;
CREATE INDEX summary_effects_by_value ON summary_effects (kind, value);

-- A call that may have made a git commit. It has a further row for each further commit that its output announces.
CREATE TABLE summary_commit_calls (
  seq INTEGER NOT NULL,
  n INTEGER NOT NULL,
  session_id TEXT NOT NULL,
  started_at TEXT,
  -- The later of its own time and its result's.
  last_at TEXT,
  -- The first seven digits of a hash.
  announced TEXT,
  PRIMARY KEY (seq, n)
) WITHOUT ROWID;
CREATE INDEX summary_commit_calls_by_session ON summary_commit_calls (session_id);
CREATE INDEX summary_commit_calls_by_time ON summary_commit_calls (started_at, last_at);
CREATE INDEX summary_commit_calls_by_hash ON summary_commit_calls (announced) WHERE announced IS NOT NULL;

-- A file that a call showed to the agent.
CREATE TABLE summary_reads (
  seq INTEGER NOT NULL,
  n INTEGER NOT NULL,
  path TEXT,
  PRIMARY KEY (seq, n)
) WITHOUT ROWID;
CREATE INDEX summary_reads_by_path ON summary_reads (path);

-- A secret that a step holds, and the kind of place it stands in.
CREATE TABLE summary_secrets (
  seq INTEGER NOT NULL,
  n INTEGER NOT NULL,
  place TEXT NOT NULL,
  placeholder TEXT,
  name TEXT,
  PRIMARY KEY (seq, n)
) WITHOUT ROWID;
CREATE INDEX summary_secrets_by_placeholder ON summary_secrets (placeholder, seq);

-- Each response that has a price, or cache writes that are kept for an hour.
CREATE TABLE summary_costs (
  seq INTEGER PRIMARY KEY,
  cost INTEGER,
  long_cache_writes INTEGER
);

-- The steps of the block that begins at `seq`, added up. Only responses have a model. `paths` has one on each line.
CREATE TABLE summary_activity (
  seq INTEGER NOT NULL,
  n INTEGER NOT NULL,
  session_id TEXT NOT NULL,
  quarter_hour TEXT,
  model TEXT,
  paths TEXT,
  prompts INTEGER NOT NULL,
  tool_calls INTEGER NOT NULL,
  edits INTEGER NOT NULL,
  responses INTEGER NOT NULL,
  unpriced_responses INTEGER NOT NULL,
  input_tokens INTEGER NOT NULL,
  output_tokens INTEGER NOT NULL,
  cache_read_tokens INTEGER NOT NULL,
  cache_write_tokens INTEGER NOT NULL,
  cost INTEGER,
  PRIMARY KEY (seq, n)
) WITHOUT ROWID;

CREATE TABLE summary_steps (
  seq INTEGER PRIMARY KEY,
  status TEXT,
  original_seq INTEGER,
  removed_seq INTEGER
);
