-- Format 1 of the store. The first write runs this script.
-- These are ordinary tables, so the file opens, dumps, vacuums and replicates without the extension.
-- history.sql and search.sql add the optional parts.

-- One row.
CREATE TABLE main.kv_meta(
  format INTEGER NOT NULL,
  -- The highest revision that has left kv_data. The next revision is above this and all of kv_data,
  -- so none is reused, and a write that deletes nothing leaves this page alone.
  retired_revision INTEGER NOT NULL,
  history_days NUMERIC NOT NULL,
  search INTEGER NOT NULL
);
INSERT INTO main.kv_meta VALUES (1, 0, 0, 0);

CREATE TABLE main.kv_data(
  -- As the rowid, it keeps the entries in order of recency with no further index.
  revision INTEGER PRIMARY KEY,
  key TEXT NOT NULL UNIQUE,
  -- The revision at which the key appeared. By it, a scan leaves out the keys added since it began.
  created INTEGER NOT NULL,
  updated_at REAL NOT NULL,
  expires_at REAL,
  -- No type, so that nothing is converted; last, so that other columns are read without it.
  value NOT NULL
);
CREATE INDEX main.kv_data_expiry ON kv_data(expires_at) WHERE expires_at IS NOT NULL;
