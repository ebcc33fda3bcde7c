-- As ledger.sql, for a store of format 1.
SELECT
  format,
  max(revision_floor, coalesce((SELECT max(id) FROM main.kv_data), 0)),
  (SELECT min(expires_at) FROM main.kv_data WHERE expires_at IS NOT NULL),
  history_days,
  search,
  0
FROM main.kv_meta
