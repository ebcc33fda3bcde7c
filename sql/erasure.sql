-- What is still to be erased from the search index. One row. It comes with search, or with the first write
-- to a store that has search and lacks it.
CREATE TABLE main.kv_erasure /* sqlite-kv storage */ (
  -- Words have been purged or have expired since the last merge of the whole index began.
  is_owed INTEGER NOT NULL,
  -- That merge has not finished.
  is_merging INTEGER NOT NULL
);
INSERT INTO main.kv_erasure VALUES (0, 0);
