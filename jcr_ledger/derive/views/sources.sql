-- The sources that sessions were read from.

CREATE VIEW versions AS
SELECT
  s.session_id, s.source_id, s.agent_id,
  -- Version 0.1.0 spooled any program's payloads as those of the client whose hooks it ran.
  CASE WHEN s.format LIKE '%-hooks' AND (
    SELECT unknown >= lines FROM snapshots latest
    WHERE latest.source_id = s.source_id AND latest.version = s.version AND latest.purpose <> 'erase'
    ORDER BY latest.seq DESC LIMIT 1
  ) THEN 'unknown' ELSE s.client END AS client,
  s.format,
  coalesce(t.text, (
    SELECT text FROM snapshots later JOIN texts ON texts.seq = later.seq
    WHERE later.source_id = s.source_id AND later.version = s.version AND later.purpose = 'erase'
  )) AS path,
  s.version, s.change, s.lines, s.bytes_read, s.unknown, s.damaged, s.fingerprint, s.policy,
  e.timestamp AS imported_at, s.seq, e.event_id
FROM snapshots s
JOIN events e ON e.seq = s.seq
LEFT JOIN texts t ON t.seq = s.seq
WHERE s.complete AND s.purpose = 'import';

CREATE VIEW damaged_lines AS
SELECT s.session_id, s.source_id, s.version, t.text AS path, d.line, d.label AS cause
FROM details d
JOIN snapshots s ON s.seq = d.seq
LEFT JOIN texts t ON t.seq = d.seq
WHERE d.kind = 'damage';
