-- The vectors of search by meaning. They come with search, and are empty until a model is named.
-- A passage is a row of kv_search_passages, or the whole of an entry that has none there, numbered with slot 0.

-- The model that made the vectors. At most one row.
CREATE TABLE main.kv_search_model /* sqlite-kv storage */ (name TEXT NOT NULL);

CREATE TABLE main.kv_search_vectors /* sqlite-kv storage */ (
  passage INTEGER PRIMARY KEY,
  -- XXH64 of the text that was embedded, by which a write of the same text keeps the vector.
  hash INTEGER NOT NULL,
  -- A little-endian float32, and then one signed byte for each dimension. Their products are a unit vector.
  vector BLOB NOT NULL
);

-- The passages that have no vector yet, so that finding them needs no scan.
CREATE TABLE main.kv_search_pending /* sqlite-kv storage */ (passage INTEGER PRIMARY KEY);
