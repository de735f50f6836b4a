-- What ledgers share, for DuckDB. `own(TABLE)` has the rows of every ledger. overlaps.py says which tables are kept.

CREATE MACRO own(name) AS TABLE FROM query_table('own_' || name);

CREATE TABLE ranked AS
SELECT c.*, row_number() OVER (
  -- Of two copies of a fork, the one that knows what it copied.
  PARTITION BY session_id ORDER BY steps DESC, erased, steps_with_text DESC, copied_steps DESC, ledger
) AS place
FROM own('session_copies') c LEFT JOIN own('sessions') USING (ledger, session_id);

CREATE VIEW links AS
SELECT ledger, session_id, hash(step_key) AS link FROM own('step_keys') WHERE intent IN ('prompt', 'tool_call', 'usage')
UNION ALL SELECT ledger, session_id, hash(session_id) FROM ranked
UNION ALL SELECT ledger, session_id, hash(forked_from) FROM own('sessions') WHERE forked_from IS NOT NULL;

-- The sessions that have an id, a parent or a step in common with one of another ledger.
CREATE TABLE related AS
WITH crossing AS MATERIALIZED (
  FROM links SEMI JOIN (SELECT link FROM links GROUP BY 1 HAVING min(hash(ledger)) <> max(hash(ledger))) USING (link)
)
SELECT DISTINCT ledger, session_id, family FROM crossing JOIN (
  SELECT session_id, min(lowest) AS family
  FROM crossing JOIN (SELECT link, min(session_id) AS lowest FROM crossing GROUP BY 1) USING (link) GROUP BY 1
) USING (session_id);

CREATE MACRO shared(name) AS TABLE FROM own(name) SEMI JOIN related USING (ledger, session_id);

-- The steps that count in their own ledger, with what a lead would miss if one were left out.
CREATE TABLE steps AS
SELECT
  s.*, r.risks, r.evidence, k.step_key IS NOT NULL AS has_key,
  -- Where a client gives no id, a step's key depends on its ledger's privacy key. Then its place must do.
  coalesce(k.step_key, concat_ws(' ', family, agent_id, position)) AS step_key,
  coalesce(s.outcome, 'no_result') <> 'no_result' AS has_ended,
  list_sum([input_tokens, output_tokens, cache_read_tokens, cache_write_tokens, 0]) AS tokens,
  EXISTS (FROM (SELECT DISTINCT mode FROM own('unchecked_modes')) WHERE contains(s.permission_mode, mode)) AS unchecked
FROM (
  SELECT
    ledger, session_id, agent_id, event_id, intent, timestamp, tool, call_id, size,
    outcome, decided_by, permission_mode,
    concat(row_number() OVER (PARTITION BY ledger, session_id, agent_id, intent ORDER BY timestamp, seq)) AS position
  FROM shared('timeline') WHERE revises IS NULL QUALIFY copied_from IS NULL
  UNION ALL BY NAME
  SELECT *, 'usage' AS intent,
    concat(counts, row_number() OVER (PARTITION BY ledger, session_id, agent_id, counts ORDER BY timestamp)) AS position
  FROM (SELECT *, CAST([input_tokens, output_tokens, cache_read_tokens] AS TEXT) AS counts FROM shared('token_usage'))
) s
JOIN related USING (ledger, session_id)
LEFT JOIN (
  SELECT ledger, event_id, step_key FROM shared('step_keys')
  QUALIFY min(ledger) OVER (PARTITION BY step_key) <> max(ledger) OVER (PARTITION BY step_key)
) k USING (ledger, event_id)
LEFT JOIN (
  -- Each ledger has its own placeholders.
  SELECT ledger, event_id, list_sort(list(DISTINCT risk)) AS risks,
    list_sort(list(DISTINCT regexp_replace(evidence, '\[[\w-]+:[0-9a-f]+\]', '', 'g')) FILTER (evidence IS NOT NULL))
      AS evidence
  FROM shared('risky_actions') WHERE severity = 'high' GROUP BY ALL
) r USING (ledger, event_id);

-- As in one ledger, shared history is not a fork's, and else that of the session that ended first.
CREATE TABLE claims AS
SELECT ledger, session_id, is_fork, row_number() OVER (ORDER BY place, is_fork, ended_at, session_id, ledger) AS claim
FROM ranked
JOIN (SELECT ledger, session_id, bool_or(intent = 'fork') AS is_fork FROM steps GROUP BY ALL) USING (ledger, session_id)
JOIN shared('sessions') USING (ledger, session_id);

-- A step is left out only for one that shows all that it shows. Anyone can push a step with another's id.
CREATE TABLE repeats AS
WITH ordered AS (
  SELECT *, row_number() OVER (
    PARTITION BY step_key, intent ORDER BY has_ended DESC, tokens DESC, claim
  ) AS turn
  FROM steps JOIN claims USING (ledger, session_id)
), rivals AS (
  -- The best of all, and the best of those that are like it.
  SELECT *, unnest([1, min(turn) OVER (PARTITION BY step_key, intent, timestamp, tool, outcome, risks, unchecked)])
    AS rival
  FROM ordered
)
SELECT a.ledger, a.session_id, a.event_id, arg_min(b.session_id, b.turn) AS original
FROM rivals a JOIN ordered b ON (a.step_key, a.intent, a.rival) = (b.step_key, b.intent, b.turn)
WHERE a.ledger <> b.ledger AND a.tool IS NOT DISTINCT FROM b.tool
  AND (
    a.timestamp = b.timestamp OR a.session_id = b.session_id AND coalesce(a.timestamp, b.timestamp) IS NULL
    -- A response that was still being written.
    OR a.intent = 'usage' AND a.tokens < b.tokens
    -- Some clients give the steps that a fork copies the fork's time.
    OR a.is_fork AND a.session_id <> b.session_id
      AND (a.has_key OR (a.size, a.call_id) IS NOT DISTINCT FROM (b.size, b.call_id))
  )
  AND (NOT a.has_ended OR a.outcome = b.outcome) AND a.unchecked <= b.unchecked
  AND (a.risks IS NULL OR a.risks = b.risks AND coalesce(a.evidence = b.evidence, TRUE)
    AND (NOT a.has_ended OR a.decided_by IS NOT DISTINCT FROM b.decided_by))
GROUP BY ALL;

CREATE TABLE kept AS FROM steps ANTI JOIN repeats USING (ledger, event_id);

CREATE TABLE session_copies AS
WITH shown AS (
  SELECT *, place > 1 AND (
    own_steps > 0 OR secrets > first(secrets) OVER copies OR rewritten > first(rewritten) OVER copies
  ) AS differs
  FROM (
    SELECT ranked.*, coalesce(own_steps, 0) AS own_steps, coalesce(secrets, 0) AS secrets,
      coalesce(rewritten, 0) AS rewritten
    FROM ranked
    LEFT JOIN (
      SELECT ledger, session_id, count(*) AS own_steps FROM kept
      WHERE intent IN ('prompt', 'tool_call', 'usage') GROUP BY ALL
    ) USING (ledger, session_id)
    LEFT JOIN (
      SELECT ledger, session_id, count(*) AS secrets FROM shared('secrets') WHERE confidence = 'likely' GROUP BY ALL
    ) USING (ledger, session_id)
    LEFT JOIN shared('sessions') USING (ledger, session_id)
  )
  WINDOW copies AS (PARTITION BY session_id ORDER BY place)
)
SELECT
  ledger, session_id, steps, copied_steps, steps_with_text,
  CAST(place = 1 OR differs AS BIGINT) AS counted, CAST(differs AS BIGINT) AS differs,
  -- An id that already looks like such a name gets one too, so that no two are alike.
  CASE
    WHEN place > 1 AND NOT differs THEN NULL
    WHEN differs OR contains(session_id, ' in ') THEN session_id || ' in ' || ledger ELSE session_id
  END AS shown_as,
  CAST(counted = 1 AND (ledger, session_id) IN (SELECT (ledger, session_id) FROM repeats) AS BIGINT) AS recounted
FROM shown;

CREATE TABLE recounted AS SELECT ledger, session_id FROM session_copies WHERE recounted = 1;
DELETE FROM repeats WHERE (ledger, session_id) NOT IN (SELECT (ledger, session_id) FROM recounted);
CREATE VIEW remaining AS FROM kept SEMI JOIN recounted USING (ledger, session_id);
CREATE MACRO total(number) AS coalesce(TRY_CAST(sum(number) AS BIGINT), 0);

CREATE TABLE activity AS
SELECT
  ledger, session_id,
  timestamp[:14] || CASE
    WHEN timestamp[15:16] < '15' THEN '00' WHEN timestamp[15:16] < '30' THEN '15'
    WHEN timestamp[15:16] < '45' THEN '30' ELSE '45'
  END || ':00.000Z' AS quarter_hour,
  model, string_agg(paths, chr(10)) AS paths, count(*) FILTER (intent = 'prompt') AS prompts,
  count(*) FILTER (intent = 'tool_call') AS tool_calls, total(edits) AS edits,
  count(*) FILTER (intent = 'usage') AS responses,
  count(*) FILTER (intent = 'usage' AND cost_usd IS NULL) AS unpriced_responses,
  total(input_tokens) AS input_tokens, total(output_tokens) AS output_tokens,
  total(cache_read_tokens) AS cache_read_tokens, total(cache_write_tokens) AS cache_write_tokens,
  sum(cost_usd) AS cost_usd
FROM remaining LEFT JOIN (
  SELECT ledger, event_id, count(*) AS edits, string_agg(path, chr(10)) AS paths
  FROM shared('file_changes') WHERE outcome = 'ok' GROUP BY ALL
) USING (ledger, event_id)
WHERE intent IN ('prompt', 'tool_call', 'usage') GROUP BY 1, 2, 3, 4;

CREATE TABLE sessions AS
SELECT s.* REPLACE (
  coalesce(k.started_at, s.started_at) AS started_at, coalesce(k.prompts, 0) AS human_prompts,
  coalesce(k.calls, 0) AS tool_calls, coalesce(k.failed, 0) AS failed_calls, coalesce(k.denied, 0) AS denied_calls,
  coalesce(k.compactions, 0) AS compactions, coalesce(k.output_tokens, 0) AS output_tokens, k.cost_usd AS cost_usd,
  coalesce(k.unpriced, 0) AS unpriced_responses
)
FROM (FROM shared('sessions') SEMI JOIN recounted USING (ledger, session_id)) s
LEFT JOIN (
  SELECT
    ledger, session_id, min(timestamp) FILTER (intent IN ('prompt', 'tool_call', 'usage')) AS started_at,
    count(*) FILTER (intent = 'prompt') AS prompts, count(*) FILTER (intent = 'tool_call') AS calls,
    count(*) FILTER (intent = 'tool_call' AND outcome = 'error') AS failed,
    count(*) FILTER (intent = 'tool_call' AND outcome = 'denied') AS denied,
    count(*) FILTER (intent = 'compaction') AS compactions,
    total(output_tokens) AS output_tokens, sum(cost_usd) AS cost_usd,
    count(*) FILTER (intent = 'usage' AND cost_usd IS NULL) AS unpriced
  FROM remaining GROUP BY 1, 2
) k USING (ledger, session_id);
