-- Serves ORDER BY revision. It would slow every write to a bare store, so it comes with history or search.
CREATE INDEX IF NOT EXISTS main.kv_data_revision ON kv_data(revision);
