-- The tables that every store has beside those of format.sql. A store of format 1 gains them as it is migrated.

-- The settings that someone has set with kv_config. Any other has its default.
CREATE TABLE main.kv_meta_settings /* sqlite-kv storage */ (
  name TEXT PRIMARY KEY,
  value NOT NULL
) WITHOUT ROWID;

-- What else is known of the write that made an entry as it is. A plain write with no author has no row.
CREATE TABLE main.kv_provenance /* sqlite-kv storage */ (
  -- That of kv_data.
  id INTEGER PRIMARY KEY,
  author TEXT,
  -- For an undo: the revision of the write that first made this state. The next undo goes on from there.
  -- An entry that was renamed in format 1 has its own revision here, so that it does not count as created.
  repeats INTEGER,
  -- The entry came from another key, which it left at the revision before.
  has_arrived INTEGER NOT NULL
);
