-- What a write needs to know: the format, the last revision given out, the next expiry and the settings.
SELECT
  format,
  max(revision_floor, coalesce((SELECT max(id) FROM main.kv_data), 0)),
  (SELECT min(expires_at) FROM main.kv_data WHERE expires_at IS NOT NULL),
  history_days,
  search
FROM main.kv_meta
