#include "emu/far_end.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <cerrno>
#include <utility>

#include "netlink/tap.hpp"
#include "usbeth/error.hpp"
#include "usbeth/log.hpp"

namespace usbeth::emu {
namespace {

class TapFarEnd : public FarEnd {
 public:
  explicit TapFarEnd(const std::string& name)
      : created_(std::make_unique<netlink::Tap>(name)), fd_(created_->fd()) {}

  explicit TapFarEnd(Fd tap) : given_(std::move(tap)), fd_(given_.get()) {
    if (::fcntl(fd_, F_SETFL, ::fcntl(fd_, F_GETFL) | O_NONBLOCK) != 0) {
      throw_errno("cannot use the far end's TAP");
    }
  }

  std::size_t read(MutableBytes into) override {
    if (fd_ < 0) return 0;
    const ssize_t size = ::read(fd_, into.data(), into.size());
    if (size > 0) return static_cast<std::size_t>(size);
    if (size == 0 || (errno != EAGAIN && errno != EINTR)) {
      log::warning("emulator: the far end's TAP was deleted, so the cable leads nowhere");
      fd_ = -1;
    }
    return 0;
  }

  bool write(Bytes frame) override {
    return fd_ >= 0 && ::write(fd_, frame.data(), frame.size()) >= 0;
  }

  int fd() const override { return fd_; }

 private:
  std::unique_ptr<netlink::Tap> created_;
  Fd given_;
  int fd_;
};

}  // namespace

std::unique_ptr<FarEnd> make_tap_far_end(const std::string& name) {
  return std::make_unique<TapFarEnd>(name);
}

std::unique_ptr<FarEnd> make_tap_far_end(Fd tap) {
  return std::make_unique<TapFarEnd>(std::move(tap));
}

}  // namespace usbeth::emu
