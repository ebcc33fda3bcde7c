-- Does the application have a `kv` of its own, is there a store, and which optional tables does it have?
-- Those count only with their comment, so that an application's table of the same name is never touched.
SELECT
  total(name = 'kv' COLLATE NOCASE),
  total(name = 'kv_meta' COLLATE NOCASE),
  total(name = 'kv_erasure' AND is_ours),
  total(name = 'kv_search_passages' AND is_ours),
  total(name = 'kv_timeline' AND is_ours),
  total(name = 'kv_versions' AND is_ours),
  total(name = 'kv_words' AND is_ours)
FROM (
  SELECT name, instr(sql, '/* sqlite-kv storage */') AS is_ours FROM main.sqlite_master WHERE type IN ('table', 'view')
)
