-- Replaced and deleted versions. Created when history is first turned on, and emptied when it is turned off.
CREATE TABLE main.kv_versions /* sqlite-kv storage */ (
  -- Grows with each version, so the oldest come first.
  id INTEGER PRIMARY KEY,
  key TEXT NOT NULL,
  revision INTEGER NOT NULL,
  updated_at REAL NOT NULL,
  expires_at REAL,
  ended_at REAL NOT NULL,
  -- 'set', 'delete' or 'rename'
  ended_by TEXT NOT NULL,
  value NOT NULL
);
CREATE INDEX main.kv_versions_key ON kv_versions(key);
CREATE INDEX main.kv_versions_expiry ON kv_versions(expires_at) WHERE expires_at IS NOT NULL;
