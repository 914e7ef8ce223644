#include "selftest/usb_logger.hpp"

#include <algorithm>

namespace usbeth::selftest {

class UsbLogger::LoggedTransport final : public Transport {
 public:
  LoggedTransport(std::unique_ptr<Transport> real, UsbLogger& logger)
      : real_(std::move(real)), logger_(logger) {}

  void read(ControlRequest request, MutableBytes data) override {
    record(true, request, data, [&] { real_->read(request, data); });
  }
  void write(ControlRequest request, Bytes data) override {
    record(false, request, data, [&] { real_->write(request, data); });
  }

  Transfer* reap() override {
    Transfer* transfer = real_->reap();
    if (transfer != nullptr) {
      auto& longest = (transfer->endpoint & 0x80) != 0 ? logger_.longest_in : logger_.longest_out;
      longest = std::max(longest, transfer->actual);
    }
    return transfer;
  }

  const UsbDeviceInfo& device() const override { return real_->device(); }
  void pause(Duration time) override { real_->pause(time); }
  Transfer& allocate(std::uint8_t endpoint, TransferType type, std::size_t size,
                     TransferMemory memory) override {
    return real_->allocate(endpoint, type, size, memory);
  }
  UsbStatus submit(Transfer& transfer) override { return real_->submit(transfer); }
  void set_listener(std::function<void()> call) override { real_->set_listener(std::move(call)); }
  void cancel(std::uint8_t endpoint) override { real_->cancel(endpoint); }
  void clear_halt(std::uint8_t endpoint) override { real_->clear_halt(endpoint); }
  void reset() override { real_->reset(); }

 private:
  template <typename Call>
  void record(bool is_read, ControlRequest request, Bytes data, Call call) {
    const auto note = [&, at = Clock::now() - logger_.started_](UsbStatus status) {
      constexpr std::size_t most = 20000;
      if (logger_.controls.size() == most) return;
      logger_.controls.push_back({at, is_read, request, {data.begin(), data.end()}, status});
    };
    try {
      call();
    } catch (const UsbError& error) {
      note(error.status());
      throw;
    }
    note(UsbStatus::ok);
  }

  std::unique_ptr<Transport> real_;
  UsbLogger& logger_;
};

std::unique_ptr<Transport> UsbLogger::open(EventLoop& loop) {
  return std::make_unique<LoggedTransport>(real_.open(loop), *this);
}

}  // namespace usbeth::selftest
