// usbmon's ring, mapped, so that only the records' headers are ever read. libpcap is of no use
// here: it keeps the ring to about a megabyte, which is 10 ms of a gigabit.
#include <fcntl.h>
#include <fmt/core.h>
#include <sys/ioctl.h>
#include <sys/mman.h>

#include <algorithm>
#include <array>
#include <cerrno>

#include "trace/live_source.hpp"
#include "trace/usbmon.hpp"
#include "usbeth/error.hpp"
#include "usbeth/fd.hpp"

namespace usbeth::trace {
namespace {

// Linux exports no header for these; see Documentation/usb/usbmon.rst.
struct MonStats {
  std::uint32_t queued = 0;
  std::uint32_t dropped = 0;  // since the last call
};
struct MonFetch {
  std::uint32_t* offsets = nullptr;
  std::uint32_t count = 0;
  std::uint32_t flush = 0;
};
constexpr unsigned mon_magic = 0x92;

class UsbmonSource final : public LiveSource {
 public:
  UsbmonSource(Fd file, unsigned address) : file_(std::move(file)), address_(address) {
    // A new size empties the ring. Old kernels allow less, and small boards may have less.
    while (io_control(file_.get(), _IO(mon_magic, 4), size_) != 0) {
      size_ /= 2;
      if (size_ < 256 << 10) throw_errno("cannot size usbmon's ring");
    }
    ring_ = ::mmap(nullptr, size_, PROT_READ, MAP_SHARED, file_.get(), 0);
    if (ring_ == MAP_FAILED) throw_errno("cannot map usbmon's ring");
  }
  UsbmonSource(const UsbmonSource&) = delete;
  UsbmonSource& operator=(const UsbmonSource&) = delete;
  ~UsbmonSource() override { ::munmap(ring_, size_); }

  void start() override {
    Summariser since_opening;
    collect(since_opening);
    lost_ = 0;
  }

  void collect(Summariser& into) override {
    MonStats stats;
    if (io_control(file_.get(), _IOR(mon_magic, 3, MonStats), &stats) != 0) throw_errno("usbmon");
    lost_ += stats.dropped;
    while (stats.queued > 0) stats.queued -= take_batch(stats.queued, into);
  }

  std::uint64_t finish(Summariser& into) override {
    collect(into);
    return lost_;
  }

 private:
  std::uint32_t take_batch(std::uint32_t most, Summariser& into) {
    std::array<std::uint32_t, 256> offsets{};
    MonFetch fetch{offsets.data(), std::min<std::uint32_t>(most, offsets.size())};
    if (io_control(file_.get(), _IOWR(mon_magic, 7, MonFetch), &fetch) != 0) throw_errno("usbmon");
    const Bytes ring(static_cast<const std::uint8_t*>(ring_), size_);
    for (const std::uint32_t offset : std::span(offsets).first(fetch.count)) {
      const auto event = parse_usbmon_record(ring.subspan(offset));  // or a filler
      if (event && event->endpoint.device == address_) into.add(*event);
    }
    if (io_control(file_.get(), _IO(mon_magic, 8), fetch.count) < 0) throw_errno("usbmon");
    return fetch.count;
  }

  Fd file_;
  unsigned address_;
  std::size_t size_ = 32 << 20;
  void* ring_ = nullptr;
  std::uint64_t lost_ = 0;
};

}  // namespace

std::unique_ptr<LiveSource> open_usbmon(const TracedDevice& device,
                                        const host::SystemFiles& files) {
  const std::string node = fmt::format("/dev/usbmon{}", device.bus);
  Fd file(::open(files.locate(node).c_str(), O_RDONLY | O_NONBLOCK | O_CLOEXEC));
  if (file) return std::make_unique<UsbmonSource>(std::move(file), device.address);
  if (errno == EACCES || errno == EPERM) throw Error(node + " needs root; use sudo");
  if (errno == ENOENT || errno == ENXIO || errno == ENODEV) {
    throw Error("usbmon is not loaded; run `sudo modprobe usbmon`");
  }
  throw_errno("cannot open " + node);
}

}  // namespace usbeth::trace
