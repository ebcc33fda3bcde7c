-- Does the application have a `kv` of its own, is there a store, and which optional tables does it have?
SELECT
  total(name = 'kv' COLLATE NOCASE),
  total(name = 'kv_meta' COLLATE NOCASE),
  total(name = 'kv_chosen'),
  total(name = 'kv_erasure'),
  total(name = 'kv_renamed'),
  total(name = 'kv_versions'),
  total(name = 'kv_words')
FROM main.sqlite_master
WHERE type IN ('table', 'view')
