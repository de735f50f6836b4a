# For `datasette ledger.db -m metadata.yml`. `jcr-ledger serve` uses it too.
title: jcr-ledger
description_html: >-
  <p>What coding agents did, who allowed it, and whether the record was changed.</p>
  <p><a href="-/ledger"><strong>Browse the sessions</strong></a>, with their timelines and lineage graphs,
  or query the views below.</p>

databases:
  ledger:
    description: Start with a query or a view. The tables hold the hashed evidence that the views are drawn from.

    tables:
      # Views
      sessions:
        description: One row for each session, its subagents included.
        sort_desc: ended_at
        columns:
          project: The working folder.
          repository: One name for all the worktrees, clones and subfolders of a repository.
          human_prompts: Messages that a person typed.
          tool_calls: Calls first made in this session. History copied into a fork is not counted again.
          removed_steps: Steps that a later version of the transcript no longer has.
          rewritten: 1 if a transcript of the session was changed other than by growing.
          erased: 1 if the session's text was erased.
      recent_sessions:
        description: The newest sessions, back to about 20,000 calls. Join it to keep a query quick on a large ledger.
      session_repositories:
        description: The repository of each session that has a folder.
      unchecked_modes:
        description: Each client's permission mode that turns its checks or its sandbox off.
      timeline:
        description: One row for each step. Filter it by session_id.
        columns:
          verb: J for judgment, D for delegation, V for verification, T for termination.
          text: A message, a call's input as JSON, or the start of a result. Null if it was erased or not kept.
          size: The length of the whole text, in characters.
          removed: 1 if the step is gone from the transcript.
          removed_by: For a step that is gone, client if its own rewind or undo did it, and else unknown.
          copied_from: The session whose history this step repeats.
      tool_calls:
        description: One row for each call, with how it ended and who decided.
        columns:
          parent_call_id: The call that started this one's subagent or script.
          input: The input that ran, as JSON.
          requested_input: What the model asked for, if a hook changed it.
          outcome: ok, error, denied, interrupted or no_result.
          decided_by: human, rule, mode, hook, sandbox, cannot_ask, automatic, human_or_hook or unknown.
          basis: The field or words that show who decided.
          prompt_event_id: The prompt behind the call.
          output: The start of the result. The event's page has all of it.
      agents:
        description: One row for each subagent, with the call that started it.
      file_changes:
        description: One row for each file that a call changed or tried to, by a file tool, a patch or the shell.
        columns:
          outcome: Of the call. Only ok means that the change was made.
      web_requests:
        description: One row for each search, fetch or API call.
      risky_actions:
        description: One row for each deploy, remote shell, weakened guard, credential read, loss of work and the like.
        columns:
          severity: high is worth a person's look. routine is only counted.
      call_effects:
        description: Everything that a call's input shows it to do. The views of files, requests and risks draw on it.
      secrets:
        description: One row for each secret in each session, by its placeholder. The value is never stored.
      secret_steps:
        description: One row for each secret in each step that holds it, with the reason to doubt that it is real.
      lineage_edges:
        description: One row for each link among the person, prompts, agents, calls, servers, files and hosts.
      token_usage:
        description: One row for each model response. The four counts do not overlap.
        columns:
          cost_usd: An estimate at list prices. Null if the model has no price.
      activity:
        description: Prompts, calls, edits, tokens and estimated cost, added up by session and quarter of an hour.
      authority:
        description: One row for each declared grant, with its holder, its scope, and whether it has ended or expired.
      versions:
        description: One row for each state in which a transcript was imported.
        columns:
          change: How it differs from the state before.
      damaged_lines:
        description: One row for each line of a transcript that could not be read whole. The line is kept.

      # Tables
      events:
        description: Every event, as it was hashed. It holds no free text.
        sort_desc: seq
      texts:
        description: The erasable text beside each event, and the salt of its digests.
      details:
        description: The secrets, damaged lines and other facts that an event tells of.
      snapshots:
        description: What each import read of each source.
      chunks:
        description: The redacted lines of each source, compressed.
        hidden: true
      checkpoints:
        description: The signed root of the tree over all events, after each write.
        sort_desc: size
      tree_nodes:
        description: The upper nodes of that tree.
        hidden: true
      summary_sessions: &summary
        description: Worked out from the events so that the views are quick. Signed digests cover it.
        hidden: true
      summary_activity: *summary
      summary_agents: *summary
      summary_blocks: *summary
      summary_calls: *summary
      summary_commit_calls: *summary
      summary_costs: *summary
      summary_effects: *summary
      summary_reads: *summary
      summary_repositories: *summary
      summary_secrets: *summary
      summary_steps: *summary
      seen_files:
        description: Lets an import pass over files that have not changed.
        hidden: true

    queries:
      refusals:
        title: What was refused, and by whom?
        sql: |-
          SELECT started_at, tool, input, decided_by, basis, event_id
          FROM tool_calls
          WHERE outcome = 'denied'
          ORDER BY started_at DESC
      deletions:
        title: What was deleted lately, and on whose prompt?
        description: In recent sessions.
        sql: |-
          SELECT f.started_at, f.path, f.outcome, f.decided_by,
            (SELECT text FROM timeline WHERE event_id = c.prompt_event_id) AS prompt, f.event_id
          FROM file_changes f JOIN tool_calls c ON c.seq = f.seq
          WHERE f.change = 'delete' AND f.session_id IN (SELECT session_id FROM recent_sessions)
          ORDER BY f.started_at DESC
      who_changed_a_file:
        title: Who changed this file?
        description: Give its whole path, ~/shop/cart.py, src/cart.py or cart.py. Each path leads to that file's history.
        sql: |-
          WITH
            typed (path) AS (SELECT lower(replace(trim(:path), char(92), '/'))),
            -- The ledger hides the name of a home folder, so a path in one is known by what follows that name.
            homes (rest) AS (
              SELECT substr(path, instr(path, folder) + length(folder))
              FROM typed, (SELECT '/home/' AS folder UNION SELECT '/users/') WHERE instr(path, folder) BETWEEN 1 AND 7
              UNION SELECT path FROM typed WHERE path LIKE '~/%'
            ),
            endings (ending) AS (
              SELECT '/' || ltrim(CASE WHEN path LIKE './%' THEN substr(path, 3) ELSE path END, '/')
              FROM typed WHERE path <> ''
              UNION SELECT home || substr(rest, instr(rest, '/'))
              FROM homes, (SELECT '/[user]' AS home UNION SELECT '/~' UNION SELECT '/root') WHERE instr(rest, '/')
            )
          SELECT started_at, path, change, tool, outcome, decided_by, event_id
          FROM file_changes
          WHERE EXISTS (
            SELECT 1 FROM endings WHERE substr('/' || lower(replace(path, char(92), '/')), -length(ending)) = ending
          )
          ORDER BY started_at DESC
      commands_containing:
        title: Which calls had this in their input?
        description: In recent sessions. The search page covers all of them.
        sql: |-
          SELECT started_at, tool, input, outcome, decided_by, event_id
          FROM tool_calls
          WHERE :text <> '' AND session_id IN (SELECT session_id FROM recent_sessions) AND instr(input, :text)
          ORDER BY started_at DESC
      approved_by_a_person:
        title: What did a person approve?
        description: In recent sessions.
        sql: |-
          SELECT started_at, tool, input, outcome, basis, event_id
          FROM tool_calls
          WHERE session_id IN (SELECT session_id FROM recent_sessions) AND decided_by = 'human' AND outcome <> 'denied'
          ORDER BY started_at DESC
      ran_with_checks_off:
        title: What ran with permission checks or the sandbox off?
        description: In recent sessions. A subagent's transcript does not always name its mode.
        sql: |-
          SELECT started_at, permission_mode, tool, input, outcome, event_id
          FROM tool_calls
          WHERE session_id IN (SELECT session_id FROM recent_sessions) AND outcome <> 'denied'
            AND EXISTS (SELECT 1 FROM unchecked_modes WHERE instr(permission_mode, mode))
          ORDER BY started_at DESC
      who_decides:
        title: Who decides, and how often is the answer no?
        description: In recent sessions.
        sql: |-
          SELECT client, decided_by, count(*) AS calls, sum(outcome = 'denied') AS refused
          FROM tool_calls
          WHERE session_id IN (SELECT session_id FROM recent_sessions)
          GROUP BY client, decided_by ORDER BY calls DESC
      failing_tools:
        title: Which tools fail most?
        description: In recent sessions.
        sql: |-
          SELECT tool, sum(outcome = 'error') AS failed, count(*) AS calls,
            round(100.0 * sum(outcome = 'error') / count(*)) AS percent
          FROM tool_calls
          WHERE session_id IN (SELECT session_id FROM recent_sessions)
          GROUP BY tool HAVING failed ORDER BY failed DESC
      mcp_servers:
        title: Which MCP servers are in use?
        description: In recent sessions.
        sql: |-
          SELECT mcp_server, tool, count(*) AS calls, sum(outcome = 'denied') AS refused, max(started_at) AS last_used
          FROM tool_calls
          WHERE session_id IN (SELECT session_id FROM recent_sessions) AND mcp_server IS NOT NULL
          GROUP BY mcp_server, tool ORDER BY mcp_server, calls DESC
      hosts_contacted:
        title: Which hosts did agents contact?
        sql: |-
          SELECT origin, count(*) AS requests, count(DISTINCT session_id) AS sessions, max(started_at) AS last_contact
          FROM web_requests
          WHERE origin IS NOT NULL AND outcome <> 'denied'
          GROUP BY origin ORDER BY last_contact DESC
      secrets_to_rotate:
        title: Which secrets should be rotated?
        sql: |-
          SELECT name, kind, placeholder, count(*) AS sessions, min(seen_at) AS first_seen, event_id
          FROM secrets
          WHERE confidence = 'likely' AND dismissed_at IS NULL
          GROUP BY kind, placeholder ORDER BY first_seen DESC
      tokens_by_model:
        title: Where do the tokens go?
        description: In recent sessions.
        sql: |-
          SELECT model, count(*) AS responses, sum(input_tokens) AS input, sum(output_tokens) AS output,
            sum(cache_read_tokens) AS cache_read, sum(cache_write_tokens) AS cache_write
          FROM token_usage
          WHERE session_id IN (SELECT session_id FROM recent_sessions)
          GROUP BY model ORDER BY output DESC
      activity_by_day:
        title: How much did agents do each day?
        description: A session counts on the day, in UTC, on which it started.
        sql: |-
          SELECT substr(started_at, 1, 10) AS day, count(*) AS sessions, sum(human_prompts) AS prompts,
            sum(tool_calls) AS calls, sum(failed_calls) AS failed, sum(denied_calls) AS denied
          FROM sessions
          GROUP BY day ORDER BY day DESC
      sessions_in_trouble:
        title: Which sessions went worst?
        description: Those whose transcript was rewritten, and then by the number of calls that failed or were refused.
        sql: |-
          SELECT title, project, tool_calls, failed_calls, denied_calls, removed_steps, session_id
          FROM sessions
          WHERE failed_calls + denied_calls + rewritten > 0
          ORDER BY rewritten DESC, failed_calls + denied_calls DESC
