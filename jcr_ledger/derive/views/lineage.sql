-- Who led to what. Each end of an edge is `kind:name`, but for `human`.

CREATE VIEW lineage_edges AS
SELECT session_id, 'human' AS source, 'prompt:' || event_id AS target, 'prompted' AS relation, event_id
FROM timeline WHERE intent IN ('prompt', 'command')
UNION ALL
SELECT session_id, 'prompt:' || event_id, 'agent:' || coalesce(agent_id, 'main'), 'instructed', event_id
FROM timeline WHERE intent IN ('prompt', 'command')
UNION ALL
SELECT session_id, 'agent:' || coalesce(agent_id, 'main'), 'call:' || coalesce(call_id, event_id), 'called', event_id
FROM tool_calls
UNION ALL
SELECT session_id, 'prompt:' || prompt_event_id, 'call:' || coalesce(call_id, event_id), 'led_to', event_id
FROM tool_calls WHERE prompt_event_id IS NOT NULL AND parent_call_id IS NULL
UNION ALL
SELECT e.session_id, 'call:' || p.call_id, 'call:' || coalesce(e.call_id, e.event_id), 'ran', e.event_id
FROM summary_calls c JOIN events e ON e.seq = c.seq JOIN events p ON p.seq = c.parent_seq
WHERE c.counted AND p.agent_id IS e.agent_id
UNION ALL
SELECT session_id, 'call:' || parent_call_id, 'agent:' || agent_id, 'started', parent_event_id
FROM agents WHERE parent_call_id IS NOT NULL
UNION ALL
SELECT session_id, 'call:' || coalesce(call_id, event_id), 'mcp:' || mcp_server, 'sent_to', event_id
FROM tool_calls WHERE mcp_server IS NOT NULL
UNION ALL
SELECT session_id, 'call:' || coalesce(call_id, event_id), 'file:' || path, change, event_id
FROM file_changes WHERE path IS NOT NULL
UNION ALL
SELECT
  session_id, 'call:' || coalesce(call_id, event_id),
  coalesce('host:' || substr(origin, instr(origin, '://') + 3), 'web:' || target), kind, event_id
FROM web_requests WHERE target IS NOT NULL
UNION ALL
SELECT
  session_id, 'holder:' || granted_by, 'holder:' || holder,
  CASE status WHEN 'held' THEN 'granted' ELSE status END, event_id
FROM authority WHERE holder <> granted_by;
