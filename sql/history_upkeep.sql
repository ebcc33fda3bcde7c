-- What pruning and purging need beside kv_versions. It comes with history, or with the first write to a
-- store that has history and lacks it.

-- Ids follow the order of the writes, but a clock can jump, so they do not tell which versions are old.
CREATE INDEX IF NOT EXISTS main.kv_versions_age ON kv_versions(ended_at);

-- The versions of entries that were later renamed. A version stays under the key that it had, and this
-- finds it from the key that its entry has now.
CREATE TABLE main.kv_renamed /* sqlite-kv storage */ (
  revision INTEGER PRIMARY KEY,
  old_key TEXT NOT NULL,
  new_key TEXT NOT NULL
);
CREATE INDEX main.kv_renamed_new_key ON kv_renamed(new_key);
