// Preloaded into usbeth, it plants a delay of 50 ms before each packet is written to the TAP.
#include <sys/syscall.h>
#include <sys/uio.h>
#include <unistd.h>

extern "C" ssize_t writev(int fd, const iovec* pieces, int count) {
  ::usleep(50'000);
  return ::syscall(SYS_writev, fd, pieces, count);
}
