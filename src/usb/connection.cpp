// libusb is handed an open node and does no discovery of its own. Its device list goes stale
// without udevd, and keeping that list would cost a thread.
#include "usb/connection.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <linux/usbdevice_fs.h>
#include <sys/ioctl.h>
#include <sys/mman.h>

#include <algorithm>
#include <cerrno>
#include <system_error>
#include <thread>
#include <utility>

#include "usb/control_pipe.hpp"

namespace usbeth::usb {
namespace {

// Every failure counts as absence: after a replug the node comes first and its permissions later.
Fd open_node(const Device& device) {
  const std::string path = device.node();
  Fd node(::open(path.c_str(), O_RDWR | O_CLOEXEC));
  if (node) return node;
  const int code = errno;
  if (code == EACCES || code == EPERM) {
    throw UsbError(UsbStatus::no_device,
                   fmt::format("no permission to open the adapter on port {}; run as root, or get "
                               "read and write access to {}",
                               device.info.port, path));
  }
  throw UsbError(UsbStatus::no_device,
                 fmt::format("cannot open {} for the adapter on port {}: {}; replug it, or in a "
                             "container pass /dev/bus/usb in",
                             path, device.info.port, std::generic_category().message(code)));
}

class LazyPipe final : public ControlPipe {
 public:
  explicit LazyPipe(Device device) : device_(std::move(device)) {}
  const UsbDeviceInfo& device() const override { return device_.info; }
  void read(ControlRequest request, MutableBytes data) override { opened().read(request, data); }
  void write(ControlRequest request, Bytes data) override { opened().write(request, data); }
  void pause(Duration time) override { opened().pause(time); }

 private:
  Connection& opened() { return connection_ ? *connection_ : connection_.emplace(device_); }

  Device device_;
  std::optional<Connection> connection_;
};

}  // namespace

UsbStatus status_of_error(int libusb_error) {
  switch (libusb_error) {
    case LIBUSB_SUCCESS:
      return UsbStatus::ok;
    case LIBUSB_ERROR_TIMEOUT:
      return UsbStatus::timeout;
    case LIBUSB_ERROR_PIPE:
      return UsbStatus::stall;
    case LIBUSB_ERROR_OVERFLOW:
      return UsbStatus::babble;
    case LIBUSB_ERROR_NO_MEM:
      return UsbStatus::no_memory;
    case LIBUSB_ERROR_NO_DEVICE:
    case LIBUSB_ERROR_NOT_FOUND:  // the handle is of no more use
    case LIBUSB_ERROR_BUSY:       // another driver has the adapter
      return UsbStatus::no_device;
    default:
      return UsbStatus::protocol_error;
  }
}

UsbStatus status_of_transfer(libusb_transfer_status status) {
  switch (status) {
    case LIBUSB_TRANSFER_COMPLETED:
      return UsbStatus::ok;
    case LIBUSB_TRANSFER_CANCELLED:
      return UsbStatus::cancelled;
    case LIBUSB_TRANSFER_TIMED_OUT:
      return UsbStatus::timeout;
    case LIBUSB_TRANSFER_STALL:
      return UsbStatus::stall;
    case LIBUSB_TRANSFER_OVERFLOW:
      return UsbStatus::babble;
    case LIBUSB_TRANSFER_NO_DEVICE:
      return UsbStatus::no_device;
    case LIBUSB_TRANSFER_ERROR:
      break;
  }
  return UsbStatus::protocol_error;
}

Connection::Connection(const Device& device) : info_(device.info), node_(open_node(device)) {
  libusb_set_option(nullptr, LIBUSB_OPTION_NO_DEVICE_DISCOVERY);
  libusb_context* context = nullptr;
  check(libusb_init(&context), "start libusb");
  context_.reset(context);
  libusb_device_handle* handle = nullptr;
  check(libusb_wrap_sys_device(context, node_.get(), &handle), "read its descriptors");
  handle_.reset(handle);
}

void Connection::check(int result, std::string_view action) const {
  if (result >= 0) return;
  const UsbStatus status = status_of_error(result);
  fail(status, action, result == LIBUSB_ERROR_BUSY ? "another driver has it" : describe(status));
}

void Connection::fail(UsbStatus status, std::string_view action, std::string_view reason) const {
  throw UsbError(status,
                 fmt::format("adapter on port {}: cannot {}: {}", info_.port, action, reason));
}

std::vector<std::uint8_t> Connection::control(std::uint8_t direction, ControlRequest request,
                                              Bytes data) {
  const std::unique_ptr<libusb_transfer, void (*)(libusb_transfer*)> urb(libusb_alloc_transfer(0),
                                                                         libusb_free_transfer);
  if (!urb) throw std::bad_alloc();
  std::vector<std::uint8_t> buffer(LIBUSB_CONTROL_SETUP_SIZE + data.size());
  libusb_fill_control_setup(buffer.data(), direction | static_cast<std::uint8_t>(request.type),
                            request.request, request.value, request.index,
                            static_cast<std::uint16_t>(data.size()));
  std::ranges::copy(data, buffer.data() + LIBUSB_CONTROL_SETUP_SIZE);
  int finished = 0;
  const auto on_finished = [](libusb_transfer* done) { *static_cast<int*>(done->user_data) = 1; };
  libusb_fill_control_transfer(urb.get(), handle(), buffer.data(), on_finished, &finished, 0);

  UsbStatus status = status_of_error(libusb_submit_transfer(urb.get()));
  if (status == UsbStatus::ok) {
    const TimePoint began = Clock::now();
    while (finished == 0) {
      // Looks once more after the deadline, which may have passed while the process was stopped.
      const bool late = Clock::now() - began > control_patience();
      timeval patience{.tv_sec = 0, .tv_usec = work_ ? 1000 : 100'000};
      libusb_handle_events_timeout_completed(context(), &patience, &finished);
      if (late && finished == 0) libusb_cancel_transfer(urb.get());
      if (work_) work_();
    }
    status = status_of_transfer(urb->status);
    if (status == UsbStatus::cancelled) status = UsbStatus::timeout;
    if (status == UsbStatus::ok && std::cmp_not_equal(urb->actual_length, data.size())) {
      status = UsbStatus::protocol_error;
    }
  }
  if (status != UsbStatus::ok) {
    fail(status,
         fmt::format("{} {} bytes (request {:#04x}, value {:#06x}, index {:#06x})",
                     direction == LIBUSB_ENDPOINT_IN ? "read" : "write", data.size(),
                     request.request, request.value, request.index),
         describe(status));
  }
  buffer.erase(buffer.begin(), buffer.begin() + LIBUSB_CONTROL_SETUP_SIZE);
  return buffer;
}

void Connection::read(ControlRequest request, MutableBytes data) {
  std::ranges::copy(control(LIBUSB_ENDPOINT_IN, request, data), data.begin());
}

void Connection::write(ControlRequest request, Bytes data) {
  control(LIBUSB_ENDPOINT_OUT, request, data);
}

void Connection::pause(Duration time) { std::this_thread::sleep_for(time); }

std::unique_ptr<ControlPipe> make_control_pipe(const Device& device) {
  return std::make_unique<LazyPipe>(device);
}

void check_access(const Device& device) { open_node(device); }

bool has_free_memory(const Device& device, std::size_t bytes) {
  // No larger than the pieces of a URB, so that only the limit can refuse one.
  constexpr std::size_t piece = 16384;
  const Fd node = open_node(device);
  std::vector<void*> taken;
  int error = 0;
  while (error == 0 && taken.size() * piece < bytes) {
    void* memory = ::mmap(nullptr, piece, PROT_READ | PROT_WRITE, MAP_SHARED, node.get(), 0);
    if (memory == MAP_FAILED) {
      error = errno;
    } else {
      taken.push_back(memory);
    }
  }
  for (void* memory : taken) ::munmap(memory, piece);
  return error != ENOMEM;
}

bool has_scatter_gather(const Device& device) {
  std::uint32_t capabilities = 0;
  ::ioctl(open_node(device).get(), USBDEVFS_GET_CAPABILITIES, &capabilities);
  return (capabilities & USBDEVFS_CAP_BULK_SCATTER_GATHER) != 0;
}

}  // namespace usbeth::usb
