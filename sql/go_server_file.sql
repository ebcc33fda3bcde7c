-- Is this a file of the Go sqlite_mcp_server? It holds kv(key TEXT PRIMARY KEY, value TEXT NOT NULL) and nothing else.
SELECT CASE
  WHEN (SELECT group_concat(type || ' ' || name) FROM sqlite_master WHERE name NOT GLOB 'sqlite_*') IS NOT 'table kv'
  THEN 0
  ELSE (SELECT group_concat(concat_ws(' ', name, upper(type), pk, pk OR "notnull")) FROM pragma_table_xinfo('kv'))
    = 'key TEXT 1 1,value TEXT 0 1'
END
