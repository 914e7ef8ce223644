// Makes the far end acknowledge every second segment, however late the host lets iperf3 read.
//
// Linux holds an acknowledgement back while unread data would shrink the window. A window far
// below the socket's buffer never shrinks. Newer kernels lift that limit when they see the first
// full segment, so it is set again after each read.
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <sys/socket.h>
#include <unistd.h>

#include <cerrno>

#include "lab/preload/interpose.hpp"

namespace {

ssize_t limit_window_after(ssize_t size, int socket) {
  static const bool in_iperf3 = usbeth::lab::program_is("iperf3");
  constexpr int window = 1 << 20;
  if (size > 0 && in_iperf3) {
    const int error = errno;
    ::setsockopt(socket, IPPROTO_TCP, TCP_WINDOW_CLAMP, &window, sizeof window);
    errno = error;
  }
  return size;
}

}  // namespace

USBETH_EXPORT ssize_t read(int fd, void* data, size_t size) {
  return limit_window_after(USBETH_REAL(read)(fd, data, size), fd);
}

USBETH_EXPORT ssize_t recv(int socket, void* data, size_t size, int flags) {
  return limit_window_after(USBETH_REAL(recv)(socket, data, size, flags), socket);
}
