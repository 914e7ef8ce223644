// Stands between the driver and its adapter, and notes what crosses USB.
#pragma once

#include <cstddef>
#include <vector>

#include "usbeth/transport.hpp"

namespace usbeth::selftest {

struct ControlTransfer {
  Duration at{};  // from the recorder's start
  bool is_read = false;
  ControlRequest request;
  std::vector<std::uint8_t> data;
  UsbStatus status = UsbStatus::ok;
};

class UsbLogger final : public AdapterSource {
 public:
  explicit UsbLogger(AdapterSource& real) : real_(real) {}
  std::unique_ptr<Transport> open(EventLoop& loop) override;

  std::vector<ControlTransfer> controls;  // the first 20,000
  // The longest bulk transfers since these were last set to 0.
  std::size_t longest_in = 0;
  std::size_t longest_out = 0;

 private:
  class LoggedTransport;
  AdapterSource& real_;
  TimePoint started_ = Clock::now();
};

}  // namespace usbeth::selftest
