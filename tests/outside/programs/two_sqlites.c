/* Gives the library a handle from a second copy of SQLite. usage: OTHER_LIBSQLITE3 */
#define _GNU_SOURCE
#include <assert.h>
#include <dlfcn.h>
#include <stddef.h>

#include "sqlite_kv.h"

int main(int argc, char **argv) {
  int (*other_open)(const char *, sqlite3 **);
  int (*other_exec)(sqlite3 *, const char *, void *, void *, char **);
  int (*other_close)(sqlite3 *);
  sqlite3 *ours, *foreign;

  assert(argc == 2);
  void *other = dlopen(argv[1], RTLD_NOW | RTLD_DEEPBIND);
  assert(other);
  *(void **)&other_open = dlsym(other, "sqlite3_open");
  *(void **)&other_exec = dlsym(other, "sqlite3_exec");
  *(void **)&other_close = dlsym(other, "sqlite3_close");
  assert(other_open != sqlite3_open);

  assert(sqlite3_auto_extension((void (*)(void))sqlite3_kv_init) == SQLITE_OK);
  assert(sqlite3_open(":memory:", &ours) == SQLITE_OK);
  assert(other_open(":memory:", &foreign) == SQLITE_OK);

  assert(sqlite3_kv_readonly(foreign) == SQLITE_MISUSE);
  assert(other_exec(foreign, "CREATE TABLE untouched(a)", NULL, NULL, NULL) == SQLITE_OK);
  assert(sqlite3_kv_readonly(ours) == SQLITE_OK);

  assert(other_close(foreign) == SQLITE_OK);
  return sqlite3_close(ours);
}
