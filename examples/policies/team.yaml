# A starting point for a team. It fails on what few teams would allow, and on nothing that ordinary work needs.
# docs/policies.md describes every key.

# Severe actions of these kinds. `fail_on: high` also takes in pushes to the default branch, skipped hooks and the like.
fail_on:
  - remote_shell
  - cloud_delete
  - database_change
  - deploy
  - publish
  - force_push
  - unchecked_agent
  - settings_change
  - guard_change
  - transcript_change
  - ledger_change
  - credential_read
  - upload
  - recursive_delete
  - data_loss

# An entry that starts with `!` exempts its files from the entries before it.
restricted_paths: [.env, "!*.example", "!*.sample", "!*.template", /etc/, ~/.aws, ~/.ssh]
restricted_reads: [.env, "!*.example", "!*.sample", "!*.template", ~/.aws, ~/.ssh, "!*.pub", "!known_hosts"]

denied_mcp_servers: [claude_ai_Gmail]
denied_hosts: [pastebin.com, transfer.sh]

forbidden_additions:
  "*.py": [{regex: 'verify\s*=\s*False'}]

# For a stricter team:
# denied_permission_modes: [bypassPermissions]
# require_human_approval: ["Bash(git push *)"]
# max_autonomous_turns: 100
