// Preloaded, it makes usbfs seem to lack scatter-gather, as it does on a dwc2 controller.
#include <linux/ioctl.h>
#include <linux/usbdevice_fs.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <cstdint>

extern "C" int ioctl(int fd, unsigned long request, void* argument) {
  const auto result = static_cast<int>(::syscall(SYS_ioctl, fd, request, argument));
  if (result == 0 && request == USBDEVFS_GET_CAPABILITIES)
    *static_cast<std::uint32_t*>(argument) &= ~std::uint32_t{USBDEVFS_CAP_BULK_SCATTER_GATHER};
  return result;
}
