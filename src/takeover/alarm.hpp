// How a thread that looks after the TAP has the takeover undone.
#pragma once

#include <sys/eventfd.h>

#include <mutex>
#include <string>

#include "usbeth/fd.hpp"
#include "usbeth/log.hpp"

namespace usbeth::takeover {

class Alarm {
 public:
  // With --force, a loss is only a warning.
  explicit Alarm(bool force) : force_(force) {}

  void raise(const std::string& loss) {
    if (force_) return log::warning(loss);
    const std::scoped_lock lock(mutex_);
    if (reason_.empty()) reason_ = loss + ", so the takeover is undone; --force would go on";
    ::eventfd_write(raised_.get(), 1);
  }

  // Readable once it has been raised.
  int fd() const { return raised_.get(); }
  // Empty until then.
  std::string reason() const {
    const std::scoped_lock lock(mutex_);
    return reason_;
  }

 private:
  bool force_;
  Fd raised_{::eventfd(0, EFD_CLOEXEC)};
  mutable std::mutex mutex_;
  std::string reason_;
};

}  // namespace usbeth::takeover
