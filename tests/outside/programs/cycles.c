/* Opens, loads, uses and closes, many times over, and fails if the heap has grown. usage: LIBRARY CYCLES */
#include <assert.h>
#include <malloc.h>
#include <sqlite3.h>
#include <stdlib.h>

static const char *const USE =
    "SELECT kv_set('a', 'one'), kv_config('history_days', 1), kv_config('search', 1), kv_append('a', ' two');"
    "UPDATE kv SET key = 'b'; SELECT kv_get('b'), * FROM kv_search('two'), kv_history LIMIT 1;"
    "SELECT * FROM kv WHERE key IN ('b', 1); SELECT kv_set('c', 'three', 1e-9), kv_tidy(), kv_purge('b');"
    "SELECT kv_readonly(), kv_readonly(); SELECT * FROM kv_search('two'); PRAGMA integrity_check;";

static void cycle(const char *library) {
  sqlite3 *db;
  assert(sqlite3_open(":memory:", &db) == SQLITE_OK);
  assert(sqlite3_enable_load_extension(db, 1) == SQLITE_OK);
  assert(sqlite3_load_extension(db, library, NULL, NULL) == SQLITE_OK);
  assert(sqlite3_exec(db, "INSERT INTO kv VALUES ('', 1)", NULL, NULL, NULL) == SQLITE_CONSTRAINT);
  assert(sqlite3_exec(db, USE, NULL, NULL, NULL) == SQLITE_OK);
  assert(sqlite3_close(db) == SQLITE_OK);
}

static void nothing(sqlite3_context *context, int count, sqlite3_value **values) {
  (void)context, (void)count, (void)values;
}

/* The load fails half way, since a function cannot be replaced under a running statement. */
static void fail_to_load(const char *library) {
  sqlite3 *db;
  char *sql = sqlite3_mprintf("SELECT load_extension(%Q)", library);
  assert(sqlite3_open(":memory:", &db) == SQLITE_OK);
  assert(sqlite3_enable_load_extension(db, 1) == SQLITE_OK);
  assert(sqlite3_create_function(db, "kv_delete", 1, SQLITE_UTF8, NULL, nothing, NULL, NULL) == SQLITE_OK);
  assert(sqlite3_exec(db, sql, NULL, NULL, NULL) == SQLITE_ERROR);
  assert(sqlite3_close(db) == SQLITE_OK);
  sqlite3_free(sql);
}

int main(int argc, char **argv) {
  assert(argc == 3);
  fail_to_load(argv[1]);
  int cycles = atoi(argv[2]);
  /* The caches of the allocator take a few hundred cycles to fill. */
  for (int warming = 0; warming < cycles / 4; warming++) cycle(argv[1]);
  size_t before = mallinfo2().uordblks;
  for (int done = 0; done < cycles; done++) cycle(argv[1]);
  /* The smallest allocation takes 32 bytes, so a leak of one a cycle is far above this. */
  assert(mallinfo2().uordblks <= before + 8 * (size_t)cycles);
  assert(sqlite3_memory_used() == 0);
  return 0;
}
