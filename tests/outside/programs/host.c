#include <assert.h>
#include <stdio.h>

#include "sqlite_kv.h"

static int print(void *unused, int count, char **values, char **names) {
  (void)unused, (void)count, (void)names;
  return puts(values[0]) < 0;
}

int main(int argc, char **argv) {
  sqlite3 *db;
  assert(argc > 1);
  assert(sqlite3_open(":memory:", &db) == SQLITE_OK);
  assert(sqlite3_kv_init(db, NULL, NULL) == SQLITE_MISUSE);
  assert(sqlite3_kv_readonly(db) == SQLITE_MISUSE);
  assert(sqlite3_close(db) == SQLITE_OK);

  assert(sqlite3_auto_extension((void (*)(void))sqlite3_kv_init) == SQLITE_OK);
  assert(sqlite3_open(argv[1], &db) == SQLITE_OK);
  assert(sqlite3_exec(db, "SELECT kv_get('question')", print, NULL, NULL) == SQLITE_OK);
  assert(sqlite3_exec(db, "BEGIN; INSERT INTO kv VALUES ('answer', 'C')", NULL, NULL, NULL) == SQLITE_OK);
  assert(sqlite3_kv_readonly(db) == SQLITE_ERROR);
  assert(sqlite3_exec(db, "COMMIT", NULL, NULL, NULL) == SQLITE_OK);
  assert(sqlite3_kv_readonly(db) == SQLITE_OK);
  assert(sqlite3_exec(db, "DELETE FROM kv", NULL, NULL, NULL) == SQLITE_AUTH);
  return sqlite3_close(db);
}
