-- What calls did to files and networks, and the secrets that a model saw. docs/views.md describes them.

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
    AND (same.value = d.value OR (same.label = d.label AND d.value LIKE 'tool %'))
));

CREATE VIEW file_changes AS
SELECT
  session_id, call_id, value AS path, label AS change, outcome, decided_by, tool, agent_id, started_at, event_id, seq
FROM call_effects WHERE kind = 'file';

CREATE VIEW risky_actions AS
SELECT
  session_id, call_id, label AS risk, value AS evidence, outcome, decided_by, tool, agent_id, started_at, event_id, seq,
  CASE
    -- Working on the default branch is a person's own choice once they have approved the push.
    WHEN label = 'default_branch' AND decided_by IN ('human', 'human_or_hook') AND outcome <> 'denied' THEN 'routine'
    ELSE severity
  END AS severity,
  folder, permission_mode
FROM call_effects WHERE kind = 'risk';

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
WHERE w.kind = 'web';

-- Where a secret was first seen: the earliest step whose text holds it. If none does, it lay in an attachment,
-- a side file or the client's own records, and the time is that of the step before its line.
CREATE VIEW secrets AS
SELECT
  f.session_id, f.kind, f.placeholder, f.occurrences,
  coalesce(e.intent, 'transcript') AS seen_in, e.tool_name AS tool, e.call_id,
  coalesce(e.timestamp, (
    SELECT timestamp FROM events
    WHERE seq < f.snapshot_seq AND seq > (SELECT coalesce(max(seq), 0) FROM snapshots WHERE seq < f.snapshot_seq)
      AND line <= f.line AND timestamp IS NOT NULL
    ORDER BY seq DESC LIMIT 1
  )) AS seen_at,
  CASE WHEN e.seq IS NULL THEN f.agent_id ELSE e.agent_id END AS agent_id, e.event_id,
  coalesce(e.source_id, f.source_id) AS source_id, coalesce(e.version, f.version) AS version,
  coalesce(e.line, f.line) AS line, f.snapshot_seq
FROM (
  SELECT
    s.session_id, d.label AS kind, d.value AS placeholder, count(*) AS occurrences, min(s.seq) AS snapshot_seq,
    s.source_id, s.version, d.line, s.agent_id
  FROM details d
  CROSS JOIN snapshots s ON s.seq = d.seq
  WHERE d.kind = 'secret'
  GROUP BY s.session_id, d.label, d.value
  UNION ALL
  -- A pack was redacted before it came, so only its steps say what was taken out of them.
  SELECT
    step.session_id, d.label, d.value, count(*), min((SELECT min(seq) FROM snapshots WHERE seq > step.seq)),
    step.source_id, step.version, step.line, step.agent_id
  FROM details d
  CROSS JOIN events step ON step.seq = d.seq
  CROSS JOIN summary_sessions s ON s.session_id = step.session_id AND s.reading = step.reading
  WHERE d.kind = 'secret_seen' AND step.session_id || ' ' || d.value NOT IN (
    SELECT session_id || ' ' || value FROM details CROSS JOIN snapshots USING (seq)
    WHERE kind = 'secret' AND value IS NOT NULL
  )
  GROUP BY step.session_id, d.label, d.value
) f
LEFT JOIN (
  SELECT step.session_id, d.value AS placeholder, min(coalesce(step.timestamp, '~')), step.seq
  FROM details d
  CROSS JOIN events step ON step.seq = d.seq
  CROSS JOIN summary_sessions s ON s.session_id = step.session_id AND s.reading = step.reading
  WHERE d.kind = 'secret_seen'
  GROUP BY step.session_id, d.value
) seen ON seen.session_id = f.session_id AND seen.placeholder = f.placeholder
LEFT JOIN events e ON e.seq = seen.seq;
