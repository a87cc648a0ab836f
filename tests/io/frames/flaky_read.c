// Preloaded: the first FLAKY_TIMES reads that start at byte FLAKY_OFFSET of any file fail with EIO.
#define _GNU_SOURCE
#include <errno.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <unistd.h>

ssize_t pread(int descriptor, void* buffer, size_t size, off_t offset) {
  static long failures = 0;
  if (offset == atol(getenv("FLAKY_OFFSET")) && failures++ < atol(getenv("FLAKY_TIMES"))) {
    errno = EIO;
    return -1;
  }
  return syscall(SYS_pread64, descriptor, buffer, size, offset);
}
