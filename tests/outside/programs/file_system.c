/* Preloaded, it makes the C library fail as macOS does on SMB and on APFS, or as a crash or a full disk does. */
#define _GNU_SOURCE
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>
#include <stdio.h>

/* Rust's sync_all calls this, where on macOS it asks for F_FULLFSYNC. SYNC_ERROR is the number of the error. */
int fsync(int file) {
  const char *error = getenv("SYNC_ERROR");
  if (!error) return (int)syscall(SYS_fsync, file);
  errno = atoi(error);
  return -1;
}

/* Unicode has not assigned U+0378. */
static int is_refused(const char *path) {
  if (!strstr(path, "\xcd\xb8")) return 0;
  errno = EILSEQ;
  return 1;
}

int mkdir(const char *path, mode_t mode) { return is_refused(path) ? -1 : mkdirat(AT_FDCWD, path, mode); }

/* Each write to a file, and each rename, takes a byte from the file FUSE_FILE. Once that is empty, a FUSE of "kill" kills the
 * whole process group, and any other fails the call as a full disk would. */
static int has_blown(void) {
  const char *counter = getenv("FUSE_FILE");
  struct stat left;
  if (!counter || stat(counter, &left) != 0) return 0;
  if (left.st_size > 0) return truncate(counter, left.st_size - 1) != 0;
  if (strcmp(getenv("FUSE"), "kill") == 0) kill(0, SIGKILL);
  errno = ENOSPC;
  return 1;
}

static int is_full(int file) {
  struct stat kind;
  return getenv("FUSE_FILE") && file > 2 && fstat(file, &kind) == 0 && S_ISREG(kind.st_mode) && has_blown();
}

ssize_t write(int file, const void *bytes, size_t count) { return is_full(file) ? -1 : syscall(SYS_write, file, bytes, count); }

ssize_t pwrite64(int file, const void *bytes, size_t count, off64_t at) {
  return is_full(file) ? -1 : syscall(SYS_pwrite64, file, bytes, count, at);
}

int rename(const char *from, const char *to) {
  return is_refused(to) || has_blown() ? -1 : renameat(AT_FDCWD, from, AT_FDCWD, to);
}
