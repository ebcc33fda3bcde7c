-- A few (?3) versions that have expired by now (?1), and a few that ended before the cut-off (?2).
SELECT id FROM (SELECT id FROM main.kv_versions WHERE expires_at <= ?1 LIMIT +?3)
UNION ALL
SELECT id FROM (SELECT id, ended_at FROM main.kv_versions ORDER BY id LIMIT +?3) WHERE ended_at < ?2
