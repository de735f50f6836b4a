-- One name for all the worktrees, clones and subfolders of a repository. docs/report.md gives the rules.
-- Many a session shows no remote, so it takes that of the sessions in its folder or in the nearest one above.

CREATE VIEW session_repositories AS
SELECT
  r.session_id,
  coalesce(
    -- A fork and its upstream that were seen in one folder are one repository.
    (
      SELECT max(identity) FROM summary_repositories
      WHERE r.identity IS NOT NULL AND folder = r.folder AND name = r.name AND identity IS NOT NULL
    ),
    (
      SELECT (SELECT max(identity) FROM summary_repositories WHERE folder = f.value AND identity IS NOT NULL)
      FROM json_each(r.folders_around) f
      -- A folder such as /workspace has held many repositories, and so says nothing.
      WHERE (SELECT min(name) FROM summary_repositories WHERE folder = f.value AND identity IS NOT NULL)
        = (SELECT max(name) FROM summary_repositories WHERE folder = f.value AND identity IS NOT NULL)
      ORDER BY f.key LIMIT 1
    ),
    -- Else the outermost folder that is known to be in git gives the name, or the only repository of that name does.
    (
      SELECT CASE (SELECT min(identity) FROM summary_repositories WHERE name = o.name AND identity IS NOT NULL)
        WHEN (SELECT max(identity) FROM summary_repositories WHERE name = o.name AND identity IS NOT NULL)
          THEN (SELECT max(identity) FROM summary_repositories WHERE name = o.name AND identity IS NOT NULL)
        ELSE o.name
      END
      FROM json_each(r.folders_around) f
      CROSS JOIN summary_repositories o ON o.session_id = (
        SELECT session_id FROM summary_repositories WHERE folder = f.value AND in_git AND identity IS NULL
        ORDER BY name LIMIT 1
      )
      ORDER BY f.key DESC LIMIT 1
    ),
    r.folder
  ) AS repository
FROM summary_repositories r;
