-- Makes a store with history and search into one of format 1. Its history must hold no append or kv_move.
ALTER TABLE kv_meta ADD COLUMN history_days NUMERIC NOT NULL DEFAULT 0;
ALTER TABLE kv_meta ADD COLUMN search INTEGER NOT NULL DEFAULT 0;
UPDATE kv_meta SET
  format = 1,
  history_days = (SELECT value FROM kv_meta_settings WHERE name = 'history_days'),
  search = (SELECT value FROM kv_meta_settings WHERE name = 'search');

CREATE TABLE kv_versions /* sqlite-kv storage */ (
  id INTEGER PRIMARY KEY, key TEXT NOT NULL, revision INTEGER NOT NULL, updated_at REAL NOT NULL, expires_at REAL,
  ended_at REAL NOT NULL, ended_by TEXT NOT NULL, value NOT NULL
);
CREATE INDEX kv_versions_key ON kv_versions(key);
CREATE INDEX kv_versions_expiry ON kv_versions(expires_at) WHERE expires_at IS NOT NULL;
INSERT INTO kv_versions
SELECT id, key, revision, updated_at, expires_at, ended_at, ended_by, value FROM kv_timeline WHERE ended_by IS NOT NULL;

DROP TABLE kv_erasure;
DROP TABLE kv_horizon;
DROP TABLE kv_meta_settings;
DROP TABLE kv_provenance;
DROP TABLE kv_purges;
DROP TABLE kv_search_model;
DROP TABLE kv_search_passages;
DROP TABLE kv_search_pending;
DROP TABLE kv_search_vectors;
DROP TABLE kv_timeline;
