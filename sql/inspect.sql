-- Does the application have a `kv` of its own, and is there a store?
SELECT total(name = 'kv' COLLATE NOCASE), total(name = 'kv_meta' COLLATE NOCASE)
FROM main.sqlite_master
WHERE type IN ('table', 'view')
