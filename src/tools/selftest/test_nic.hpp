// The real driver without a TAP. A test sends frames through it, and waits for answers.
#pragma once

#include <functional>
#include <vector>

#include "datapath/datapath.hpp"
#include "selftest/frames.hpp"
#include "service/driven_adapter.hpp"

namespace usbeth::selftest {

struct Received {
  Frame bytes;
  bool verified = false;  // the chip reported its checksums as good
};

// A signal has ended the wait.
struct Stopped {};

class TestNic final : private datapath::FrameSink {
 public:
  // Brings the chip up, or throws Error.
  TestNic(EventLoop& loop, AdapterSource& source, service::DrivenAdapter& adapter,
          const service::Config& config);

  const datapath::Datapath& datapath() const { return datapath_; }
  const MacAddress& address() const { return address_; }

  // Forgets what has been received.
  void send(std::vector<Packet> packets);
  // Drives the adapter until `done`; false if that did not come in time. Throws Stopped.
  bool wait(Duration timeout, const std::function<bool()>& done);

  // The frames for the adapter's own address.
  const std::vector<Received>& received() const { return received_; }
  std::size_t most_frames_per_transfer() const { return most_frames_; }

 private:
  void receive(std::span<const RxFrame> frames) override;
  void flush() override { wake(); }
  void wake();

  EventLoop& loop_;
  MacAddress address_{};
  std::vector<Received> received_;
  std::size_t most_frames_ = 0;
  bool woken_ = false;
  datapath::Datapath datapath_;
};

}  // namespace usbeth::selftest
