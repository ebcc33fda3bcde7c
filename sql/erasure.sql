-- What is still to be erased from the search index. One row. It comes with search, or with the first write
-- to a store that has search and lacks it.
CREATE TABLE main.kv_erasure /* sqlite-kv storage */ (
  -- When the next merge of the whole index is due: the earliest expiry among the words that were deleted
  -- since the last one began. A purge makes it 0. NULL if no merge is owed.
  due_at REAL,
  -- The last merge has not finished.
  is_merging INTEGER NOT NULL
);
INSERT INTO main.kv_erasure VALUES (NULL, 0);
