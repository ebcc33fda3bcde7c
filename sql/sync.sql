-- What a store remembers of the folders that it is synced with. The first sync creates these tables.
-- They hold no key and no text, only hashes.

CREATE TABLE IF NOT EXISTS main.kv_sync_folders /* sqlite-kv storage */ (
  id INTEGER PRIMARY KEY,
  path TEXT NOT NULL UNIQUE,
  -- JSON: the keys that open the folder's records of removals, the records that have been applied here, and any
  -- commit that was not pushed.
  records TEXT NOT NULL
);

-- The state in which each note's file was last left. Both sides are compared with it.
CREATE TABLE IF NOT EXISTS main.kv_sync_notes /* sqlite-kv storage */ (
  folder INTEGER NOT NULL,
  -- A hash of the key.
  note TEXT NOT NULL,
  -- A hash of the text, and the store's version that has it. NULL if there was no file.
  hash TEXT,
  revision INTEGER,
  -- The same for a write that may or may not have reached the file. The hash is '' for a removal.
  planned_hash TEXT,
  planned_revision INTEGER,
  PRIMARY KEY (folder, note)
) WITHOUT ROWID;

-- The versions that have been in a folder. A purge deletes their rows.
CREATE TABLE IF NOT EXISTS main.kv_sync_versions /* sqlite-kv storage */ (
  revision INTEGER NOT NULL,
  folder INTEGER NOT NULL,
  -- The version that an erasure made of this one.
  erased_as INTEGER,
  PRIMARY KEY (revision, folder)
) WITHOUT ROWID;

-- What has been purged or erased from those versions. The extension adds the rows, and the next sync takes them.
CREATE TABLE IF NOT EXISTS main.kv_sync_removals /* sqlite-kv storage */ (
  folder INTEGER NOT NULL,
  -- As kv_fingerprint gives it.
  fingerprint TEXT NOT NULL,
  -- NULL for a purged line, whose place is its key. For an erased text, the number of / in the folder that is its place.
  depth INTEGER,
  UNIQUE (folder, fingerprint)
);

-- The versions in which sync kept two changes that it could not merge.
CREATE TABLE IF NOT EXISTS main.kv_sync_clashes /* sqlite-kv storage */ (
  revision INTEGER PRIMARY KEY
);
