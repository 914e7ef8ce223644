#pragma once

#include <algorithm>
#include <deque>
#include <functional>
#include <vector>

#include "packets/packets.hpp"
#include "usbeth/transport.hpp"

namespace usbeth::engine {

// Remembers the last transfer submitted in each direction, and moves nothing.
class IdleTransport final : public Transport {
 public:
  const UsbDeviceInfo& device() const override { return device_; }
  void read(ControlRequest, MutableBytes) override {}
  void write(ControlRequest, Bytes) override {}
  void pause(Duration) override {}
  Transfer& allocate(std::uint8_t endpoint, TransferType, std::size_t size,
                     TransferMemory) override {
    return transfers_.emplace_back(
        Transfer{.endpoint = endpoint, .buffer = memory_.emplace_back(size)});
  }
  UsbStatus submit(Transfer& transfer) override {
    transfer.actual = transfer.length;
    ((transfer.endpoint & 0x80) != 0 ? in : out) = &transfer;
    if (on_submit) on_submit(transfer);
    return UsbStatus::ok;
  }
  Transfer* reap() override { return nullptr; }
  void set_listener(std::function<void()>) override {}
  void cancel(std::uint8_t) override {}
  void clear_halt(std::uint8_t) override {}
  void reset() override {}

  Transfer* in = nullptr;
  Transfer* out = nullptr;
  std::function<void(Transfer&)> on_submit;

 private:
  UsbDeviceInfo device_;
  std::deque<packets::Frame> memory_;
  std::deque<Transfer> transfers_;
};

inline packets::Frame rtl8153_transfer(const std::vector<packets::Frame>& frames) {
  packets::Frame transfer;
  for (const auto& frame : frames) {
    const std::size_t at = transfer.size();
    transfer.resize(round_up(at + 24 + frame.size() + 4, 8));
    store_le32(transfer, at, frame.size() + 4);
    std::ranges::copy(frame, &transfer[at + 24]);
  }
  return transfer;
}

}  // namespace usbeth::engine
