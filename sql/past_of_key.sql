-- The states of the key ?1 that have not moved away, and those that its entry had under earlier names.
SELECT id FROM main.kv_timeline WHERE key = ?1 AND NOT is_moved
UNION ALL
SELECT id FROM main.kv_timeline WHERE entry_key = ?1
