// The driver's side of a Port.
#include <fmt/core.h>

#include <algorithm>
#include <chrono>
#include <deque>
#include <stdexcept>

#include "emu/port.hpp"

namespace usbeth::emu {

class Port::EmulatedTransport : public Transport {
 public:
  EmulatedTransport(Port& port, EventLoop& loop)
      : port_(port),
        watch_(loop.watch(port.results_ready_.fd(), EventLoop::Ready::read, [this] { notify(); })) {
    watch_->set_enabled(false);
    const UsbStatus status = port_.with_device([this](Device& device) {
      const UsbStatus selected = select_vendor_configuration(device);
      port_.opened_connection_ = device.connection();
      return selected;
    });
    if (status != UsbStatus::ok) fail(status, "opening");
    port_.is_open_ = true;
  }

  ~EmulatedTransport() override {
    port_.with_device([this](Device& device) {
      for (const Slot& slot : slots_) device.cancel(slot.id);
    });
    port_.collect(results_);
    port_.is_open_ = false;
  }

  const UsbDeviceInfo& device() const override { return port_.info(); }

  void read(ControlRequest request, MutableBytes data) override { control(0x80, request, data); }

  void write(ControlRequest request, Bytes data) override {
    outgoing_.assign(data.begin(), data.end());
    control(0, request, outgoing_);
  }

  void pause(Duration time) override { port_.wait(time); }

  Transfer& allocate(std::uint8_t endpoint, TransferType type, std::size_t size,
                     TransferMemory memory) override {
    Slot& slot = slots_.emplace_back();
    slot.id = slots_.size() - 1;
    slot.type = type;
    slot.storage.resize(size);
    slot.endpoint = endpoint;
    slot.memory = memory;  // the device works on it directly, whichever it is
    slot.buffer = slot.storage;
    results_.reserve(slots_.size());
    port_.reserve(slots_.size());
    return slot;
  }

  UsbStatus submit(Transfer& transfer) override {
    auto& slot = static_cast<Slot&>(transfer);
    if (slot.busy || slot.length > slot.storage.size()) {
      throw std::logic_error("a transfer was submitted twice, or is longer than its buffer");
    }
    if (port_.lost_.load(std::memory_order_relaxed)) return UsbStatus::no_device;
    slot.busy = true;
    port_.post({slot.id, slot.endpoint, MutableBytes(slot.storage).first(slot.length),
                slot.type == TransferType::bulk && (slot.endpoint & 0x80) != 0});
    return UsbStatus::ok;
  }

  Transfer* reap() override {
    if (!has_result()) return nullptr;
    const Result& result = results_[reaped_++];
    Slot& slot = slots_[result.id];
    slot.status = result.status;
    slot.actual = result.actual;
    slot.busy = false;
    return &slot;
  }

  void set_listener(std::function<void()> listener) override {
    watch_->set_enabled(listener != nullptr);
    listener_ = std::make_shared<std::function<void()>>(std::move(listener));
    if (has_result()) port_.results_ready_.ring();
  }

  void while_waiting(const std::function<void()>& work) override { work_ = work; }

  void cancel(std::uint8_t endpoint) override {
    port_.with_device([&](Device& device) { device.cancel_endpoint(endpoint); });
    port_.round_trip();
  }

  void clear_halt(std::uint8_t endpoint) override {
    const UsbStatus status =
        ask([&](Device& device) { return device.clear_halt(port_.now(), endpoint); });
    if (status != UsbStatus::ok) fail(status, fmt::format("clearing endpoint {:#04x}", endpoint));
  }

  void reset() override {
    const UsbStatus status = ask([this](Device& device) {
      device.bus_reset(port_.now());
      return select_vendor_configuration(device);
    });
    if (status != UsbStatus::ok) fail(status, "a reset");
  }

 private:
  struct Slot : Transfer {
    std::uint64_t id = 0;
    TransferType type = TransferType::bulk;
    std::vector<std::uint8_t> storage;
    bool busy = false;
  };

  UsbStatus select_vendor_configuration(Device& device) {
    return device.set_configuration(port_.now(), 1);
  }

  // One standard request, which no fault delays.
  template <typename Action>
  UsbStatus ask(Action action) {
    const UsbStatus status = port_.with_device(
        [&](Device& device) { return port_.is_lost() ? UsbStatus::no_device : action(device); });
    port_.round_trip();
    return status;
  }

  // Lets the driver move frames until the answer comes, the time is up or the device leaves.
  UsbStatus await_answer(const ControlResult& result) {
    constexpr Duration slice = std::chrono::milliseconds(1);
    const TimePoint began = port_.now();
    const Duration delay = result.status == UsbStatus::timeout ? Duration::max() : result.delay;
    for (Duration waited{}; waited < delay; waited = port_.now() - began) {
      if (waited >= control_patience()) return UsbStatus::timeout;
      port_.wait(std::min(slice, delay - waited));
      if (work_) work_();
      if (port_.lost_.load(std::memory_order_relaxed)) return UsbStatus::no_device;
    }
    return result.status;
  }

  void control(std::uint8_t direction, ControlRequest request, MutableBytes data) {
    const auto request_type = static_cast<std::uint8_t>(direction | static_cast<int>(request.type));
    const Setup setup{request_type, request.request, request.value, request.index};
    const ControlResult result = port_.with_device([&](Device& device) {
      return port_.is_lost() ? ControlResult{UsbStatus::no_device}
                             : device.control(port_.now(), setup, data);
    });
    const UsbStatus status = await_answer(result);
    if (status != UsbStatus::timeout) port_.round_trip();
    if (work_) work_();
    if (status == UsbStatus::ok) return;
    fail(status, fmt::format("request {:#04x} (value {:#06x}, index {:#06x})", request.request,
                             request.value, request.index));
  }

  [[noreturn]] void fail(UsbStatus status, std::string_view what) const {
    throw UsbError(status, fmt::format("{} failed on the emulated adapter {}: {}", what,
                                       port_.info().port, describe(status)));
  }

  bool has_result() {
    if (reaped_ == results_.size()) {
      port_.collect(results_);
      reaped_ = 0;
    }
    return !results_.empty();
  }

  void notify() {
    port_.results_ready_.silence();
    if (!has_result()) return;
    const auto listener = listener_;  // it may replace itself
    (*listener)();
    if (has_result()) port_.results_ready_.ring();
  }

  Port& port_;
  std::unique_ptr<EventLoop::Watch> watch_;
  std::function<void()> work_;
  std::shared_ptr<std::function<void()>> listener_;
  std::deque<Slot> slots_;
  std::vector<Result> results_;
  std::size_t reaped_ = 0;
  std::vector<std::uint8_t> outgoing_;
};

std::unique_ptr<Transport> Port::open(EventLoop& loop) {
  if (is_open_) throw std::logic_error("the emulated adapter was opened twice");
  return std::make_unique<EmulatedTransport>(*this, loop);
}

}  // namespace usbeth::emu
