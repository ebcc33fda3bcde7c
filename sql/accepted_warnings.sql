-- The warnings that a confirmed query drew when it was confirmed, and that are not repeated.
-- The server creates this table with the first such query. The extension never reads it.
CREATE TABLE IF NOT EXISTS main.kv_accepted_warnings /* sqlite-kv storage */ (
  -- A hash of the database's name and the SQL.
  query TEXT PRIMARY KEY NOT NULL,
  -- A hash of each warning, without its numbers and values, separated by spaces.
  warnings TEXT NOT NULL
);
