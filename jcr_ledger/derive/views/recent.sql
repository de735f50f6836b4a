-- The newest sessions, back to about 20,000 calls. A query over only these is quick however large the ledger is.

CREATE VIEW recent_sessions AS
SELECT session_id, ended_at
FROM (
  SELECT session_id, ended_at, sum(tool_calls) OVER (ORDER BY ended_at DESC, session_id) - tool_calls AS later_calls
  FROM sessions
)
WHERE later_calls < 20000;
