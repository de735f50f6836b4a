-- The secrets that a model saw. docs/views.md describes these views.

-- Each secret in each step, and why it is probably not a real one. `form` is what the value looked like, which was
-- recorded at its import. Version 0.1.0 recorded none, so for its secrets the place and the kind must do.
CREATE VIEW secret_steps AS
SELECT
  seq, placeholder, name,
  CASE
    WHEN form IN ('sample', 'default', 'weak', 'page') THEN form
    WHEN place IN ('test', 'example', 'public', 'model', 'bare') THEN place
    -- Digits alone may be a digest or an id, unless the call asked for a secret.
    WHEN form = 'unnamed' AND place <> 'setting' THEN 'bare'
    WHEN form = 'words' AND place <> 'password' THEN form
    WHEN form IS NULL AND placeholder LIKE '[secret:%' AND place IN ('code', 'local', 'other') THEN place
  END AS doubt
FROM (
  SELECT *, (SELECT min(label) FROM details WHERE kind = 'secret_form' AND value = placeholder) AS form
  FROM summary_secrets
);

-- Where a secret was first seen: the earliest step whose text holds it. If none does, it lay in an attachment,
-- a side file or the client's own records, and the time is that of the step before its line.
CREATE VIEW secrets AS
SELECT *, CASE WHEN doubt IS NULL THEN 'likely' ELSE 'doubtful' END AS confidence FROM (SELECT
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
  coalesce(e.line, f.line) AS line, f.snapshot_seq,
  coalesce(first.name, (SELECT min(name) FROM summary_secrets WHERE placeholder = f.placeholder)) AS name,
  CASE
    -- The model did not make up what an attachment had shown it on an earlier line.
    WHEN first.seq IS NULL OR (first.doubt = 'model' AND f.source_id = e.source_id AND f.line < e.line)
      THEN (
        SELECT replace(nullif(min(label), 'random'), 'unnamed', 'bare')
        FROM details WHERE kind = 'secret_form' AND value = f.placeholder
      )
    ELSE first.doubt
  END AS doubt,
  dismissal.dismissed_at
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
LEFT JOIN events e ON e.seq = seen.seq
LEFT JOIN secret_steps first ON first.seq = seen.seq AND first.placeholder = f.placeholder
LEFT JOIN (
  SELECT
    -- The data is canonical JSON. SQLite refuses its JSON functions in a view that it does not trust.
    rtrim(substr(data, instr(data, '"placeholder":"') + 15), '"}') AS placeholder, max(seq),
    CASE WHEN instr(data, '"dismissed":true') THEN timestamp END AS dismissed_at
  FROM events WHERE session_id = 'ledger:dismissals' GROUP BY 1
) dismissal ON dismissal.placeholder = f.placeholder);
