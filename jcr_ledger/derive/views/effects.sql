-- What calls did to files and networks. docs/views.md describes them.

-- Each effect with its call. A script stands in for the calls in it that left no record of their own, and its
-- success says nothing of theirs.
CREATE VIEW call_effects AS
SELECT
  d.kind,
  CASE d.kind WHEN 'web' THEN d.label || ' ' || coalesce(d.method, '') || ' ' || coalesce(d.origin, '') ELSE d.label END
    AS label,
  d.value, c.seq, e.session_id, e.agent_id, e.call_id, e.event_id, e.tool_name AS tool,
  CASE WHEN c.action = 'script' AND c.outcome IN ('ok', 'error') THEN 'no_result' ELSE c.outcome END AS outcome,
  CASE WHEN c.action = 'script' AND c.outcome <> 'denied' THEN 'unknown' ELSE c.decided_by END AS decided_by,
  e.timestamp AS started_at,
  coalesce((SELECT mcp_server FROM events WHERE seq = c.context_seq), e.mcp_server) AS mcp_server,
  c.input_seq, c.result_seq, d.method, d.origin, d.severity, d.folder,
  coalesce((SELECT permission_mode FROM events WHERE seq = c.context_seq), e.permission_mode) AS permission_mode
FROM summary_effects d
JOIN summary_calls c ON c.seq = d.seq
JOIN events e ON e.seq = c.seq
WHERE NOT (c.action = 'script' AND EXISTS (
  SELECT 1 FROM summary_calls inner_call CROSS JOIN summary_effects same ON same.seq = inner_call.seq
  WHERE inner_call.parent_seq = c.seq AND +same.kind = d.kind
    -- A script spells the name of a server's tool in its own way.
    AND (same.value = d.value OR (same.label = d.label AND d.value LIKE 'tool %')
      -- Without text, only the label and the severity are left to go by.
      OR (coalesce(same.value, d.value) IS NULL AND same.label = d.label AND same.severity IS d.severity))
));

-- Without `likelihood`, SQLite expects ten effects of a kind, and reads them all to find those of one session.
CREATE VIEW file_changes AS
SELECT
  session_id, call_id, value AS path, label AS change, outcome, decided_by, tool, agent_id, started_at, event_id, seq
FROM call_effects WHERE likelihood(kind = 'file', 0.001);

CREATE VIEW risky_actions AS
SELECT
  session_id, call_id, label AS risk, value AS evidence, outcome, decided_by, tool, agent_id, started_at, event_id, seq,
  CASE
    -- A push or merge is no news if a person approved it, or if it failed.
    WHEN label = 'default_branch' AND outcome <> 'denied'
      AND (decided_by IN ('human', 'human_or_hook') OR outcome = 'error') THEN 'routine'
    WHEN label IN ('credential_read', 'remote_shell')
      AND EXISTS (SELECT 1 FROM secret_steps WHERE seq = result_seq AND doubt IS NULL) THEN 'high'
    ELSE severity
  END AS severity,
  folder, permission_mode
FROM call_effects WHERE likelihood(kind = 'risk', 0.001);

CREATE VIEW web_requests AS
SELECT
  w.session_id, w.call_id, substr(w.label, 1, instr(w.label, ' ') - 1) AS kind, w.method, w.origin,
  w.value AS target,
  (SELECT CAST(label AS INTEGER) FROM details WHERE seq = w.result_seq AND +kind = 'status') AS status,
  (SELECT CAST(label AS INTEGER) FROM details WHERE seq = w.result_seq AND +kind = 'results') AS result_count,
  (SELECT value FROM details WHERE seq = w.result_seq AND +kind = 'results') AS result_origins,
  w.outcome, w.decided_by, w.tool, coalesce(r.mcp_server, w.mcp_server) AS mcp_server, w.agent_id, w.started_at,
  'sha256:' || nullif(lower(hex((SELECT input_digest FROM events WHERE seq = w.input_seq))), '') AS request_digest,
  'sha256:' || nullif(lower(hex(r.output_digest)), '') AS response_digest,
  w.event_id, w.seq
FROM call_effects w
LEFT JOIN events r ON r.seq = w.result_seq
WHERE likelihood(w.kind = 'web', 0.001);
