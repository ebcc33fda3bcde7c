-- Which file the lessons under schema/NAME/ and query/NAME/ were taught for. This table is the server's own:
-- it creates it with the first lesson, and the extension never reads it.
CREATE TABLE IF NOT EXISTS main.kv_lesson_owners /* sqlite-kv storage */ (
  name TEXT PRIMARY KEY NOT NULL,
  -- Where the file last was. A new file at the same path takes its lessons over.
  path TEXT NOT NULL,
  -- Its inode and time of creation, which a move within one file system keeps.
  identity TEXT NOT NULL,
  -- Its size and time of last change, which a move to another file system keeps.
  stamp TEXT NOT NULL
);
