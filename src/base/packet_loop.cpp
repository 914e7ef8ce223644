// EventLoop straight on epoll. Asio registers a descriptor anew for each wait, and takes
// locks around it, which a lone request would pay for three times.
//
// Each wait returns one event, so a callback can remove any watch or timer without leaving a stale
// event behind. Ready descriptors take turns.
#include <sys/epoll.h>
#include <sys/timerfd.h>

#include <algorithm>
#include <cerrno>
#include <ctime>
#include <stdexcept>
#include <utility>

#include "base/posix.hpp"
#include "usbeth/error.hpp"
#include "usbeth/event_loop.hpp"
#include "usbeth/fd.hpp"

namespace usbeth {
namespace {

class EpollWatch final : public EventLoop::Watch {
 public:
  EpollWatch(int epoll, int fd, std::uint32_t events, EventLoop::Callback callback)
      : epoll_(epoll),
        fd_(fd),
        events_(events),
        callback_(std::make_shared<EventLoop::Callback>(std::move(callback))) {
    if (!control(EPOLL_CTL_ADD)) throw_errno("cannot watch a descriptor");
  }
  ~EpollWatch() override { control(EPOLL_CTL_DEL); }

  void set_enabled(bool enabled) override {
    if (std::exchange(enabled_, enabled) != enabled) control(EPOLL_CTL_MOD);
  }

  void call() const {
    const auto callback = callback_;  // it may destroy this watch
    if (enabled_) (*callback)();
  }

 private:
  bool control(int operation) {
    // epoll reports errors unasked. EPOLLONESHOT makes that once.
    epoll_event event{.events = enabled_ ? events_ : EPOLLONESHOT, .data = {.ptr = this}};
    return ::epoll_ctl(epoll_, operation, fd_, &event) == 0;
  }

  int epoll_;
  int fd_;
  std::uint32_t events_;
  std::shared_ptr<EventLoop::Callback> callback_;
  bool enabled_ = true;
};

class EpollTimer final : public EventLoop::Timer {
 public:
  // Edge-triggered, so that an expiry need not be read.
  EpollTimer(int epoll, EventLoop::Callback callback)
      : fd_(::timerfd_create(CLOCK_MONOTONIC, TFD_CLOEXEC)),
        watch_(epoll, fd_.get(), EPOLLIN | EPOLLET, std::move(callback)) {}

  void start(Duration delay) override { set(std::max(delay, Duration(1))); }
  void cancel() override { set({}); }

 private:
  void set(std::chrono::nanoseconds delay) {
    const auto seconds = std::chrono::floor<std::chrono::seconds>(delay);
    const itimerspec time{.it_value = {.tv_sec = static_cast<time_t>(seconds.count()),
                                       .tv_nsec = static_cast<long>((delay - seconds).count())}};
    ::timerfd_settime(fd_.get(), 0, &time, nullptr);
  }

  Fd fd_;
  EpollWatch watch_;
};

class PacketLoop final : public EventLoop {
 public:
  PacketLoop() {
    if (!epoll_) throw_errno("cannot make an event loop");
  }

  std::unique_ptr<Watch> watch(int fd, Ready ready, Callback callback) override {
    return std::make_unique<EpollWatch>(epoll_.get(), fd, ready == Ready::read ? EPOLLIN : EPOLLOUT,
                                        std::move(callback));
  }
  std::unique_ptr<Watch> watch_signals(std::initializer_list<int> /*signals*/,
                                       std::function<void(int)> /*callback*/) override {
    throw std::logic_error("signals are for the control thread");
  }
  std::unique_ptr<Timer> timer(Callback callback) override {
    return std::make_unique<EpollTimer>(epoll_.get(), std::move(callback));
  }
  TimePoint now() const override { return Clock::now(); }
  void set_busy_poll(bool on) override { timeout_ms_ = on ? 0 : -1; }

  void run() override {
    for (stopped_ = false; !stopped_;) {
      epoll_event event{};
      const int count = ::epoll_wait(epoll_.get(), &event, 1, timeout_ms_);
      if (count < 0 && errno != EINTR) throw_errno("cannot wait for events");
      if (count > 0) static_cast<const EpollWatch*>(event.data.ptr)->call();
    }
  }
  void stop() override { stopped_ = true; }

 private:
  Fd epoll_{::epoll_create1(EPOLL_CLOEXEC)};
  int timeout_ms_ = -1;
  bool stopped_ = false;
};

}  // namespace

Duration EventLoop::cpu_time() const { return time_on(CLOCK_THREAD_CPUTIME_ID); }

std::unique_ptr<EventLoop> make_packet_loop() { return std::make_unique<PacketLoop>(); }

}  // namespace usbeth
