#include "emu/in_process_adapter.hpp"

#include <fmt/core.h>
#include <poll.h>
#include <sys/prctl.h>

#include <array>
#include <utility>

#include "usbeth/log.hpp"
#include "usbeth/signals_blocked.hpp"

namespace usbeth::emu {
namespace {

void warn_of(const Violation& violation) {
  log::warning(fmt::format("emulator: protocol violation: {}", describe(violation)));
}

// Options first, so that a wrong one never creates an interface.
std::unique_ptr<FarEnd> make_wire(const Options& options, const std::string& name) {
  validate(options);
  return make_tap_far_end(name);
}

}  // namespace

InProcessAdapter::InProcessAdapter(const Options& options, const std::string& wire)
    : InProcessAdapter(options, make_wire(options, wire)) {}

InProcessAdapter::InProcessAdapter(const Options& options, std::unique_ptr<FarEnd> far_end)
    : Port(options, *far_end, {.violated = warn_of}, Clock::now()), far_end_(std::move(far_end)) {
  const SignalsBlocked blocked;
  thread_ = std::thread([this] { run(); });
}

InProcessAdapter::~InProcessAdapter() {
  stopping_ = true;
  doorbell_.ring();
  thread_.join();
}

void InProcessAdapter::run() {
  // The default, 50 us, is as long as a chip's receive timer.
  constexpr unsigned long timer_slack_ns = 1000;
  ::prctl(PR_SET_TIMERSLACK, timer_slack_ns);
  ::prctl(PR_SET_NAME, "usbeth-emulator");
  while (!stopping_) sleep_until(service());
}

void InProcessAdapter::sleep_until(std::optional<TimePoint> deadline) {
  timespec timeout{};
  if (deadline) {
    const std::chrono::nanoseconds left = *deadline - now();
    if (left.count() <= 0) return;
    timeout.tv_sec = static_cast<time_t>(left.count() / 1'000'000'000);
    timeout.tv_nsec = static_cast<long>(left.count() % 1'000'000'000);
  }
  std::array<pollfd, 2> fds{{{doorbell_.fd(), POLLIN, 0}, {far_end_->fd(), POLLIN, 0}}};
  ::ppoll(fds.data(), fds.size(), deadline ? &timeout : nullptr, nullptr);
  if (fds[0].revents != 0) doorbell_.silence();
}

void InProcessAdapter::inject(FaultKind kind) {
  with_device([&](Device& device) { device.inject(now(), {kind}); });
}

}  // namespace usbeth::emu
