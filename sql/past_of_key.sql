-- The versions of the key ?1, and those that its entry had under earlier names.
SELECT id FROM main.kv_versions WHERE key = ?1
UNION ALL
SELECT id FROM main.kv_renamed CROSS JOIN main.kv_versions ON key = old_key AND kv_versions.revision = kv_renamed.revision
WHERE new_key = ?1
