// An event loop on a clock that its owner moves.
#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <vector>

#include "usbeth/event_loop.hpp"

namespace usbeth::emu {

// The owner supplies run() and stop(), from turn() and next_timer().
class VirtualLoop : public EventLoop {
 public:
  std::unique_ptr<Watch> watch(int fd, Ready ready, Callback callback) override;
  // Work takes no virtual time.
  Duration cpu_time() const override { return {}; }
  std::unique_ptr<Watch> watch_signals(std::initializer_list<int> signals,
                                       std::function<void(int)> callback) override;
  std::unique_ptr<Timer> timer(Callback callback) override;

  // Calls back each timer that is due and each descriptor that is ready. False if none was.
  bool turn();
  std::optional<TimePoint> next_timer() const;
  void raise(int signal);

 private:
  struct Source;
  class Handle;

  std::unique_ptr<Handle> add(Source source);

  std::vector<std::shared_ptr<Source>> sources_;
};

}  // namespace usbeth::emu
