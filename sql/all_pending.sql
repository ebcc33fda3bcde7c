-- Marks every passage as needing a vector: those of long values, and each of the other entries.
INSERT INTO main.kv_search_pending
SELECT coalesce(passage, id << 20)
FROM main.kv_data LEFT JOIN main.kv_search_passages ON passage >= id << 20 AND passage < (id + 1) << 20
ORDER BY id
