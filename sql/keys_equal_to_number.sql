-- Every entry whose key may equal the number ?1, whether SQLite goes on to compare them as text or as numbers.
SELECT id FROM main.kv_data WHERE key IN (CAST(?1 AS TEXT), CAST(CAST(?1 AS INTEGER) AS TEXT))
UNION ALL
SELECT id FROM main.kv_data INDEXED BY kv_data_numbers
WHERE key < ':' AND key <> CAST(CAST(key AS INTEGER) AS TEXT) AND key = CAST(key AS NUMERIC)
  AND CAST(key AS NUMERIC) = ?1
