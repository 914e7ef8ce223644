// The real driver without a TAP. A test sends frames through it, and waits for answers.
#pragma once

#include <functional>
#include <vector>

#include "engine/engine.hpp"
#include "selftest/frames.hpp"
#include "service/driven_adapter.hpp"

namespace usbeth::selftest {

struct Received {
  Frame bytes;
  bool verified = false;  // the chip reported its checksums as good
};

// A signal has ended the wait.
struct Stopped {};

class TestNic final : private Port {
 public:
  // Brings the chip up, or throws Error.
  TestNic(EventLoop& loop, AdapterSource& source, service::DrivenAdapter& adapter,
          const service::Config& config);

  const engine::Engine& engine() const { return engine_; }
  const MacAddress& address() const { return address_; }

  // Forgets what has been received.
  void send(std::vector<Packet> packets);
  // Drives the adapter until `done`; false if that did not come in time. Throws Stopped.
  bool wait(Duration timeout, const std::function<bool()>& done);

  // The frames for the adapter's own address.
  const std::vector<Received>& received() const { return received_; }
  std::size_t most_frames_per_transfer() const { return most_frames_; }

 private:
  void write(std::span<const RxFrame> frames) override;
  void flush() override { wake(); }
  void wake();

  EventLoop& loop_;
  MacAddress address_{};
  std::vector<Received> received_;
  std::size_t most_frames_ = 0;
  bool woken_ = false;
  engine::Engine engine_;
};

}  // namespace usbeth::selftest
