-- Who holds which declared authority. A revocation ends its subject, and everyone that it delegated to.

CREATE VIEW authority AS
WITH RECURSIVE
  declared AS (
    SELECT
      e.session_id, holder.value AS holder, grantor.value AS granted_by, e.verb, e.timestamp, e.event_id, e.seq
    FROM details holder
    CROSS JOIN details grantor ON grantor.seq = holder.seq AND grantor.n = 1
    CROSS JOIN events e ON e.seq = holder.seq
    CROSS JOIN summary_sessions s ON s.session_id = e.session_id AND s.reading = e.reading
    WHERE holder.kind = 'holder' AND NOT EXISTS (SELECT 1 FROM summary_steps WHERE seq = e.seq AND status = 'repeat')
  ),
  ended (session_id, holder, seq) AS (
    SELECT session_id, holder, seq FROM declared WHERE verb = 'T'
    UNION
    SELECT d.session_id, d.holder, ended.seq
    FROM ended JOIN declared d ON d.session_id = ended.session_id AND d.granted_by = ended.holder AND d.verb = 'D'
  ),
  -- A window and not a join, for which SQLite would scan every ending once for each grant.
  grants AS (
    SELECT *, min(ending) OVER (PARTITION BY session_id, holder) AS ended_seq
    FROM (
      SELECT *, NULL AS ending FROM declared
      UNION ALL
      SELECT session_id, holder, NULL, NULL, NULL, NULL, NULL, seq FROM ended
    )
  )
SELECT
  d.session_id, d.holder, d.granted_by, d.verb, scope.value AS scope, scope.label AS scope_text,
  d.timestamp AS granted_at, expiry.value AS valid_until,
  CASE
    WHEN d.ended_seq IS NOT NULL THEN 'ended'
    WHEN expiry.value <= strftime('%Y-%m-%dT%H:%M:%fZ', 'now') THEN 'expired'
    ELSE 'held'
  END AS status,
  (SELECT event_id FROM events WHERE seq = d.ended_seq) AS ended_by_event_id, d.event_id, d.seq
FROM grants d
CROSS JOIN details scope ON scope.seq = d.seq AND scope.n = 2
CROSS JOIN details expiry ON expiry.seq = d.seq AND expiry.n = 3
WHERE d.verb IN ('J', 'D');
