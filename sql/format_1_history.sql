-- The history of format 1, with the columns of kv_timeline. It did not record which write ended a version.
SELECT
  id, key, revision, 'set' AS change, updated_at, NULL AS updated_by, expires_at, NULL AS repeats,
  0 AS ended_revision, ended_at, ended_by, expires_at AS erase_at, NULL AS entry_key, 0 AS is_moved,
  0 AS is_copied_back, 'value' AS holds, NULL AS base, NULL AS length, value
FROM main.kv_versions
