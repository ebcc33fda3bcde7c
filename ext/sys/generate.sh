#!/usr/bin/env bash
# Regenerates src/bindings.rs from SQLite's public-domain headers.
# Last run with bindgen 0.60.1 on the headers of SQLite 3.40.1.
# usage: generate.sh PATH/TO/sqlite3ext.h
set -euo pipefail

codes='OK|ERROR|INTERNAL|NOMEM|CORRUPT|CORRUPT_VTAB|SCHEMA|MISUSE|AUTH|ROW|DONE'
codes+='|TXN_WRITE|CONSTRAINT|CONSTRAINT_(CHECK|NOTNULL|PRIMARYKEY|UNIQUE)'
values='INTEGER|FLOAT|TEXT|BLOB|NULL|UTF8|UTF16|UTF16LE|UTF16BE'
functions='DETERMINISTIC|DIRECTONLY|INNOCUOUS|SUBTYPE|STMTSTATUS_REPREPARE'
tables='INDEX_CONSTRAINT_(EQ|GT|GE|LT|LE|GLOB)|VTAB_(CONSTRAINT_SUPPORT|INNOCUOUS)|IGNORE|FAIL|REPLACE'
actions='DENY|SELECT|READ|RECURSIVE|FUNCTION|PRAGMA|INSERT|UPDATE|DELETE'
actions+='|(CREATE|DROP)_(TEMP_)?(INDEX|TABLE)|REINDEX|TRANSACTION|SAVEPOINT'
connections='DBCONFIG_(DEFENSIVE|WRITABLE_SCHEMA)|TRACE_STMT'

# va_list differs between platforms, so the entries that take one become untyped placeholders.
bindgen "$1" --no-layout-tests --no-doc-comments --no-rustfmt-bindings \
  --allowlist-type sqlite3_api_routines \
  --allowlist-var "SQLITE_($codes|$values|$functions|$tables|$actions|$connections)" \
  --blocklist-type '.*va_list.*' |
  sed -E 's/\* mut __va_list_tag/* mut :: std :: os :: raw :: c_void/g; s/:: std :: os :: raw :: //g' |
  rustfmt --edition 2024 >"$(dirname "$0")/src/bindings.rs"
