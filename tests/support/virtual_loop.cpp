#include "support/virtual_loop.hpp"

#include <poll.h>

#include <algorithm>
#include <utility>

#include "emu/wire.hpp"

namespace usbeth::emu {

// A descriptor, some signals or a timer.
struct VirtualLoop::Source {
  pollfd descriptor{-1, 0, 0};
  std::vector<int> signals;
  std::optional<TimePoint> due;
  std::function<void(int)> callback;
  bool enabled = true;
  bool alive = true;
};

class VirtualLoop::Handle : public Watch, public Timer {
 public:
  Handle(const VirtualLoop& loop, std::shared_ptr<Source> source)
      : loop_(loop), source_(std::move(source)) {}
  ~Handle() override {
    source_->enabled = source_->alive = false;
    source_->due.reset();
  }

  void set_enabled(bool enabled) override { source_->enabled = enabled; }
  void start(Duration delay) override { source_->due = loop_.now() + delay; }
  void cancel() override { source_->due.reset(); }

 private:
  const VirtualLoop& loop_;
  std::shared_ptr<Source> source_;
};

std::unique_ptr<VirtualLoop::Handle> VirtualLoop::add(Source source) {
  sources_.push_back(std::make_shared<Source>(std::move(source)));
  return std::make_unique<Handle>(*this, sources_.back());
}

std::unique_ptr<EventLoop::Watch> VirtualLoop::watch(int fd, Ready ready, Callback callback) {
  const short events = ready == Ready::read ? POLLIN : POLLOUT;
  return add(
      {.descriptor = {fd, events, 0}, .callback = [call = std::move(callback)](int) { call(); }});
}

std::unique_ptr<EventLoop::Watch> VirtualLoop::watch_signals(std::initializer_list<int> signals,
                                                             std::function<void(int)> callback) {
  return add({.signals = signals, .callback = std::move(callback)});
}

std::unique_ptr<EventLoop::Timer> VirtualLoop::timer(Callback callback) {
  return add({.callback = [call = std::move(callback)](int) { call(); }});
}

bool VirtualLoop::turn() {
  std::erase_if(sources_, [](const auto& source) { return !source->alive; });
  bool called = false;
  // By index, because a callback may add sources.
  for (std::size_t next = 0, count = sources_.size(); next < count;) {
    Source& source = *sources_[next++];
    const bool is_due = source.due && *source.due <= now();
    if (is_due) source.due.reset();
    const bool is_watched = source.enabled && source.descriptor.fd >= 0;
    if (is_due || (is_watched && ::poll(&source.descriptor, 1, 0) > 0)) {
      source.callback(0);
      called = true;
    }
  }
  return called;
}

std::optional<TimePoint> VirtualLoop::next_timer() const {
  std::optional<TimePoint> next;
  for (const auto& source : sources_) next = earliest(next, source->due);
  return next;
}

void VirtualLoop::raise(int signal) {
  for (const auto& source : std::vector(sources_)) {
    if (source->enabled && std::ranges::count(source->signals, signal) != 0) {
      source->callback(signal);
    }
  }
}

}  // namespace usbeth::emu
