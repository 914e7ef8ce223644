// libusb forbids most calls from within its callbacks, so a callback only queues its transfer.
// The listener runs after libusb has returned to the loop. Blocking calls also run callbacks, and
// leave no descriptor ready to say so; a zero timer calls the listener for those.
//
// Transfers have no timeout, which spares libusb a timerfd call for each.
#include "usb/libusb_transport.hpp"

#include <fmt/core.h>
#include <poll.h>

#include <algorithm>
#include <deque>
#include <map>
#include <stdexcept>

#include "usbeth/log.hpp"

namespace usbeth::usb {
namespace {

constexpr auto cancel_deadline = std::chrono::seconds(5);

class LibusbTransport final : public Transport {
 public:
  LibusbTransport(EventLoop& loop, std::unique_ptr<Connection> connection, int interface)
      : connection_(std::move(connection)),
        interface_(interface),
        reminder_(loop.timer([this] { notify(); })) {
    // With one device in the context, descriptors are only ever removed: at an unplug.
    const std::unique_ptr<const libusb_pollfd*, void (*)(const libusb_pollfd**)> descriptors(
        libusb_get_pollfds(connection_->context()), libusb_free_pollfds);
    if (!descriptors) throw std::bad_alloc();
    for (const libusb_pollfd** each = descriptors.get(); *each != nullptr; ++each) {
      const auto ready =
          ((*each)->events & POLLOUT) != 0 ? EventLoop::Ready::write : EventLoop::Ready::read;
      watches_[(*each)->fd] = loop.watch((*each)->fd, ready, [this] {
        handle_events({});
        notify();
      });
    }
    libusb_set_pollfd_notifiers(
        connection_->context(), nullptr,
        [](int fd, void* self) { static_cast<LibusbTransport*>(self)->watches_.erase(fd); }, this);
  }

  ~LibusbTransport() override {
    const bool idle = drain(std::nullopt);
    libusb_set_pollfd_notifiers(connection_->context(), nullptr, nullptr, nullptr);
    watches_.clear();
    if (!idle) log::warning("some USB transfers never finished");
    for (auto& slot : slots_) {
      if (slot.state == State::in_flight) continue;  // libusb still points at it
      libusb_free_transfer(slot.urb);
      if (slot.memory == TransferMemory::mapped) {
        libusb_dev_mem_free(connection_->handle(), slot.buffer.data(), slot.buffer.size());
      }
    }
    libusb_release_interface(connection_->handle(), interface_);
    connection_.reset();
  }

  const UsbDeviceInfo& device() const override { return connection_->device(); }
  void pause(Duration time) override { connection_->pause(time); }

  void read(ControlRequest request, MutableBytes data) override {
    then_remind([&] { connection_->read(request, data); });
  }

  void write(ControlRequest request, Bytes data) override {
    then_remind([&] { connection_->write(request, data); });
  }

  Transfer& allocate(std::uint8_t endpoint, TransferType type, std::size_t size,
                     TransferMemory memory) override {
    Slot& slot = slots_.emplace_back();
    slot.owner = this;
    slot.endpoint = endpoint;
    slot.urb = libusb_alloc_transfer(0);
    if (slot.urb == nullptr) throw std::bad_alloc();

    std::uint8_t* data = nullptr;
    if (memory == TransferMemory::mapped) data = libusb_dev_mem_alloc(connection_->handle(), size);
    slot.memory = data != nullptr ? TransferMemory::mapped : TransferMemory::heap;
    if (data == nullptr) {
      slot.heap.resize(size);
      data = slot.heap.data();
    }
    slot.buffer = {data, size};
    const auto fill =
        type == TransferType::bulk ? libusb_fill_bulk_transfer : libusb_fill_interrupt_transfer;
    fill(slot.urb, connection_->handle(), endpoint, data, 0, on_finished, &slot, 0);
    return slot;
  }

  UsbStatus submit(Transfer& transfer) override {
    auto& slot = static_cast<Slot&>(transfer);
    if (slot.state != State::idle || slot.length > slot.buffer.size()) {
      throw std::logic_error("a USB transfer was submitted twice, or past its buffer");
    }
    slot.urb->length = static_cast<int>(slot.length);
    const int result = libusb_submit_transfer(slot.urb);
    if (result != LIBUSB_SUCCESS) return status_of_error(result);
    slot.state = State::in_flight;
    slot.order = ++submissions_;
    return UsbStatus::ok;
  }

  Transfer* reap() override {
    Slot* slot = oldest_finished_;
    if (slot == nullptr) return nullptr;
    oldest_finished_ = std::exchange(slot->next_finished, nullptr);
    slot->state = State::idle;
    return slot;
  }

  void set_listener(std::function<void()> listener) override {
    listener_ = listener ? std::make_shared<std::function<void()>>(std::move(listener)) : nullptr;
    remind();
  }

  void while_waiting(const std::function<void()>& work) override {
    connection_->while_waiting(work);
  }

  void cancel(std::uint8_t endpoint) override {
    then_remind([&] {
      if (!drain(endpoint)) connection_->check(LIBUSB_ERROR_TIMEOUT, "cancel its transfers");
    });
  }

  void clear_halt(std::uint8_t endpoint) override {
    connection_->check(libusb_clear_halt(connection_->handle(), endpoint),
                       fmt::format("clear the halt of endpoint {:#04x}", endpoint));
  }

  void reset() override {
    connection_->check(libusb_reset_device(connection_->handle()), "reset it");
  }

 private:
  enum class State { idle, in_flight, finished };

  struct Slot : Transfer {
    LibusbTransport* owner = nullptr;
    libusb_transfer* urb = nullptr;
    std::vector<std::uint8_t> heap;
    State state = State::idle;
    std::uint64_t order = 0;
    Slot* next_finished = nullptr;
  };

  static void LIBUSB_CALL on_finished(libusb_transfer* urb) {
    auto* slot = static_cast<Slot*>(urb->user_data);
    slot->state = State::finished;
    slot->status = status_of_transfer(urb->status);
    slot->actual = static_cast<std::size_t>(urb->actual_length);
    LibusbTransport& self = *slot->owner;
    (self.oldest_finished_ ? self.newest_finished_->next_finished : self.oldest_finished_) = slot;
    self.newest_finished_ = slot;
  }

  // An error here is a signal, or shows in the transfers' own status.
  void handle_events(timeval patience) {
    libusb_handle_events_timeout_completed(connection_->context(), &patience, nullptr);
  }

  void notify() {
    if (oldest_finished_ == nullptr || !listener_) return;
    const auto listener = listener_;  // it may replace itself
    then_remind(*listener);
  }

  void remind() {
    if (oldest_finished_ != nullptr && listener_) reminder_->start(Duration::zero());
  }

  // Runs something that may leave finished transfers behind, however it ends.
  template <typename Call>
  void then_remind(const Call& call) {
    try {
      call();
    } catch (...) {
      remind();
      throw;
    }
    remind();
  }

  // Cancels the transfers of one endpoint or of all, and returns whether they came back. The
  // newest goes first, so that no later transfer starts in the place of a cancelled one.
  bool drain(std::optional<std::uint8_t> endpoint) {
    const auto in_flight = [](const Slot* slot) { return slot->state == State::in_flight; };
    std::vector<Slot*> pending;
    for (auto& slot : slots_) {
      if (in_flight(&slot) && slot.endpoint == endpoint.value_or(slot.endpoint)) {
        pending.push_back(&slot);
      }
    }
    std::ranges::sort(pending, std::greater{}, &Slot::order);
    for (const Slot* slot : pending) libusb_cancel_transfer(slot->urb);
    const auto deadline = Clock::now() + cancel_deadline;
    while (std::ranges::any_of(pending, in_flight)) {
      // Looks once more after the deadline, which may have passed while the process was stopped.
      const bool late = Clock::now() > deadline;
      handle_events({.tv_sec = 0, .tv_usec = 100'000});
      if (late) break;
    }
    return std::ranges::none_of(pending, in_flight);
  }

  std::unique_ptr<Connection> connection_;
  int interface_;
  std::deque<Slot> slots_;  // never moves them
  Slot* oldest_finished_ = nullptr;
  Slot* newest_finished_ = nullptr;
  std::uint64_t submissions_ = 0;
  std::shared_ptr<std::function<void()>> listener_;
  std::unique_ptr<EventLoop::Timer> reminder_;
  std::map<int, std::unique_ptr<EventLoop::Watch>> watches_;
};

}  // namespace

std::unique_ptr<Transport> make_transport(EventLoop& loop, std::unique_ptr<Connection> connection,
                                          int interface) {
  return std::make_unique<LibusbTransport>(loop, std::move(connection), interface);
}

}  // namespace usbeth::usb
