-- The passages of long values. It comes with search. A short value has no row here.
CREATE TABLE main.kv_search_passages /* sqlite-kv storage */ (
  -- The entry's id times 2^20, plus a slot from 1. A passage keeps its slot while its text stays the same.
  passage INTEGER PRIMARY KEY,
  -- Where it lies in the value, in bytes of UTF-8.
  start INTEGER NOT NULL,
  length INTEGER NOT NULL,
  -- XXH64 of its text, by which a write finds the passages that it has not changed.
  hash INTEGER NOT NULL
);
