-- A few (?3) of the versions that are to be pruned at the time ?1, when the cut-off is ?2.

-- Those that have expired.
SELECT id FROM main.kv_versions WHERE expires_at <= ?1
UNION ALL
-- Those that a wrong clock dated in the future, once a version that came after them is too old.
SELECT future.id
FROM (SELECT id FROM main.kv_versions WHERE ended_at < ?2 ORDER BY ended_at DESC LIMIT 1) AS too_old
CROSS JOIN main.kv_versions AS future ON future.ended_at > ?1 AND +future.id < too_old.id
UNION ALL
-- Those that are too old.
SELECT id FROM main.kv_versions WHERE ended_at < ?2
LIMIT +?3
