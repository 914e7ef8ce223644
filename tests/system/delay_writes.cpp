// Preloaded into usbeth, it plants a delay of 50 ms before a lone packet is written to the TAP.
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/sysmacros.h>
#include <unistd.h>

extern "C" ssize_t write(int fd, const void* bytes, size_t count) {
  struct stat file{};
  if (::fstat(fd, &file) == 0 && file.st_rdev == makedev(10, 200)) ::usleep(50'000);
  return ::syscall(SYS_write, fd, bytes, count);
}
