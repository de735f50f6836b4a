-- Views call no function beyond core SQL, so they work in any SQLite client. docs/views.md describes them.

CREATE VIEW sessions AS
SELECT
  s.session_id, s.client,
  (SELECT text FROM texts WHERE seq = s.project_seq) AS project,
  (SELECT substr(replace(text, char(10), ' '), 1, 120) FROM texts WHERE seq = s.title_seq) AS title,
  s.started_at, s.ended_at, s.human_prompts, s.tool_calls, s.failed_calls, s.denied_calls, s.compactions,
  s.subagents,
  EXISTS (
    SELECT 1 FROM snapshots r
    WHERE session_id = s.session_id AND change = 'rewritten' AND format NOT IN (:side_file_formats)
      AND NOT EXISTS (
        SELECT 1 FROM snapshots
        WHERE source_id = r.source_id AND version = r.version AND change IN ('restored', 'diverged')
      )
  ) AS rewritten,
  s.removed_steps, s.output_tokens,
  EXISTS (
    SELECT 1 FROM events WHERE session_id = 'ledger:erasures:' || s.session_id AND data NOT LIKE '%"kind":"value"%'
  ) AS erased,
  (SELECT text FROM texts WHERE seq = s.origin_seq) AS forked_from,
  (SELECT repository FROM session_repositories WHERE session_id = s.session_id) AS repository,
  s.cost / 1e9 AS cost_usd, s.unpriced_responses
FROM summary_sessions s;

CREATE VIEW timeline AS
SELECT
  e.session_id, e.agent_id, e.seq, e.event_id, e.verb, e.intent, e.actor, e.timestamp, e.tool_name AS tool,
  t.text, coalesce(i.size, e.size) AS size, e.call_id, coalesce(r.mcp_server, x.mcp_server, e.mcp_server) AS mcp_server,
  coalesce(c.outcome, e.outcome) AS outcome, coalesce(c.decided_by, e.decided_by) AS decided_by,
  coalesce(c.inferred, (SELECT basis FROM events WHERE seq = coalesce(c.basis_seq, e.seq))) AS basis,
  (SELECT text FROM texts WHERE seq = c.result_seq) AS output,
  coalesce(r.exit_code, e.exit_code) AS exit_code, r.weight IS 0 AS still_running,
  r.event_id AS result_event_id,
  coalesce(e.parent_event_id, CASE WHEN c.context_seq = c.parent_seq THEN x.event_id END) AS parent_event_id,
  (SELECT event_id FROM events WHERE seq = c.parent_seq) AS parent_call_event_id,
  (SELECT event_id FROM events WHERE seq = c.prompt_seq) AS prompt_event_id,
  CASE m.status WHEN 'copy' THEN (SELECT session_id FROM events WHERE seq = m.original_seq) END AS copied_from,
  CASE m.status WHEN 'revision' THEN (SELECT event_id FROM events WHERE seq = m.original_seq) END AS revises,
  m.removed_seq IS NOT NULL AS removed, e.source_id, e.version, e.line,
  coalesce(x.permission_mode, e.permission_mode) AS permission_mode, c.request_seq IS NOT NULL AS approval_asked,
  CASE WHEN i.seq IS NOT NULL THEN (SELECT text FROM texts WHERE seq = e.seq) END AS requested_input,
  coalesce(i.event_id, e.event_id) AS input_event_id, coalesce(e.basis GLOB 'hook payload *', 0) AS hook_only,
  (SELECT CASE actor WHEN 'client' THEN actor ELSE 'unknown' END FROM events WHERE seq = m.removed_seq) AS removed_by
FROM events e
JOIN summary_sessions s ON s.session_id = e.session_id AND s.reading = e.reading
LEFT JOIN summary_calls c ON c.seq = e.seq
LEFT JOIN texts t ON t.seq = coalesce(c.input_seq, e.seq)
LEFT JOIN events i ON i.seq = nullif(c.input_seq, c.seq)
LEFT JOIN events x ON x.seq = c.context_seq
LEFT JOIN events r ON r.seq = c.result_seq
LEFT JOIN summary_steps m ON m.seq = e.seq
WHERE e.intent NOT IN ('usage', 'title', 'folder', 'removal', 'reinstatement') AND m.status IS NOT 'repeat';

CREATE VIEW tool_calls AS
SELECT
  e.session_id, e.agent_id, e.call_id,
  (SELECT call_id FROM events WHERE seq = c.parent_seq) AS parent_call_id,
  e.tool_name AS tool, coalesce(r.mcp_server, x.mcp_server, e.mcp_server) AS mcp_server, t.text AS input,
  c.outcome, c.decided_by,
  coalesce(c.inferred, (SELECT basis FROM events WHERE seq = c.basis_seq)) AS basis,
  coalesce(x.permission_mode, e.permission_mode) AS permission_mode, e.timestamp AS started_at,
  CASE WHEN r.weight > 0 AND c.outcome <> 'no_result' THEN r.timestamp END AS ended_at,
  (SELECT event_id FROM events WHERE seq = c.prompt_seq) AS prompt_event_id,
  (SELECT text FROM texts WHERE seq = c.result_seq) AS output,
  r.exit_code, r.weight IS 0 AS still_running, coalesce(c.folder, t.cwd) AS cwd,
  e.client, e.seq, e.event_id, r.event_id AS result_event_id,
  c.request_seq IS NOT NULL AS approval_asked,
  CASE WHEN c.input_seq <> c.seq THEN (SELECT text FROM texts WHERE seq = c.seq) END AS requested_input,
  c.input_seq, coalesce((SELECT event_id FROM events WHERE seq = nullif(c.input_seq, c.seq)), e.event_id) AS input_event_id,
  coalesce(e.basis GLOB 'hook payload *', 0) AS hook_only
FROM summary_calls c
JOIN events e ON e.seq = c.seq
LEFT JOIN texts t ON t.seq = c.input_seq
LEFT JOIN events x ON x.seq = c.context_seq
LEFT JOIN events r ON r.seq = c.result_seq
WHERE c.counted;

CREATE VIEW agents AS
SELECT
  a.session_id, a.agent_id,
  (SELECT text FROM texts WHERE seq = a.label_seq) AS label,
  e.agent_id AS parent_agent_id, e.call_id AS parent_call_id, e.event_id AS parent_event_id, a.imported
FROM summary_agents a
LEFT JOIN events e ON e.seq = a.call_seq;

CREATE VIEW token_usage AS
SELECT
  e.session_id, e.client, e.model, e.input_tokens, e.output_tokens, e.cache_read_tokens, e.cache_write_tokens,
  e.agent_id, e.timestamp, e.event_id,
  (SELECT long_cache_writes FROM summary_costs WHERE seq = e.seq) AS cache_write_1h_tokens,
  (SELECT cost / 1e9 FROM summary_costs WHERE seq = e.seq) AS cost_usd
FROM events e
JOIN summary_sessions s ON s.session_id = e.session_id AND s.reading = e.reading
LEFT JOIN summary_steps m ON m.seq = e.seq
WHERE e.intent = 'usage' AND m.status IS NULL;

CREATE VIEW activity AS
SELECT
  session_id, quarter_hour, model, paths, prompts, tool_calls, edits, responses, unpriced_responses,
  input_tokens, output_tokens, cache_read_tokens, cache_write_tokens, cost / 1e9 AS cost_usd
FROM summary_activity;
