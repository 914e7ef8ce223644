// Stands between an engine and its adapter, and lets a test fail any USB operation.
#pragma once

#include <functional>
#include <memory>

#include "usbeth/transport.hpp"

namespace usbeth::engine {

class FailingSource : public AdapterSource {
 public:
  explicit FailingSource(AdapterSource& real) : real_(real) {}

  std::unique_ptr<Transport> open(EventLoop& loop) override {
    check();
    return std::make_unique<Failing>(real_.open(loop), *this);
  }

  // Anything but ok fails the operation.
  std::function<UsbStatus()> before_operation;
  std::function<void()> before_register_read;
  std::function<void(Transfer&)> after_transfer;
  std::size_t listener_calls = 0;

 private:
  UsbStatus verdict() const { return before_operation ? before_operation() : UsbStatus::ok; }
  void check() const {
    const UsbStatus status = verdict();
    if (status != UsbStatus::ok) throw UsbError(status, std::string(describe(status)));
  }

  class Failing : public Transport {
   public:
    Failing(std::unique_ptr<Transport> real, FailingSource& source)
        : real_(std::move(real)), source_(source) {}

    const UsbDeviceInfo& device() const override { return real_->device(); }
    void pause(Duration time) override { real_->pause(time); }
    void while_waiting(const std::function<void()>& work) override { real_->while_waiting(work); }
    void set_listener(std::function<void()> call) override {
      real_->set_listener([this, call] {
        ++source_.listener_calls;
        call();
      });
    }
    Transfer& allocate(std::uint8_t endpoint, TransferType type, std::size_t size,
                       TransferMemory memory) override {
      return real_->allocate(endpoint, type, size, memory);
    }

    void read(ControlRequest request, MutableBytes data) override {
      if (source_.before_register_read) source_.before_register_read();
      checked().read(request, data);
    }
    void write(ControlRequest request, Bytes data) override { checked().write(request, data); }
    void cancel(std::uint8_t endpoint) override { checked().cancel(endpoint); }
    void clear_halt(std::uint8_t endpoint) override { checked().clear_halt(endpoint); }
    void reset() override { checked().reset(); }
    UsbStatus submit(Transfer& transfer) override {
      const UsbStatus status = source_.verdict();
      return status == UsbStatus::ok ? real_->submit(transfer) : status;
    }
    Transfer* reap() override {
      Transfer* transfer = real_->reap();
      if (transfer != nullptr && transfer->status == UsbStatus::ok) {
        transfer->status = source_.verdict();
        if (source_.after_transfer) source_.after_transfer(*transfer);
      }
      return transfer;
    }

   private:
    Transport& checked() {
      source_.check();
      return *real_;
    }

    std::unique_ptr<Transport> real_;
    FailingSource& source_;
  };

  AdapterSource& real_;
};

}  // namespace usbeth::engine
