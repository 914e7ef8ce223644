#include "client/closed_loop.hpp"

namespace usbeth::client {

void AnswerLog::add(Clock::time_point asked) {
  const std::chrono::nanoseconds time = Clock::now() - asked;
  const std::scoped_lock lock(mutex_);
  answers_.times_ns.add(static_cast<std::uint64_t>(time.count()));
}

void AnswerLog::add_lost() {
  const std::scoped_lock lock(mutex_);
  ++answers_.lost;
}

Answers AnswerLog::read() const {
  const std::scoped_lock lock(mutex_);
  return answers_;
}

void AnswerLog::clear() {
  const std::scoped_lock lock(mutex_);
  answers_ = {};
}

ClosedLoop::ClosedLoop(const Peer& peer, const Requests& requests, std::optional<unsigned> cpu)
    : worker_(cpu, [this, peer, requests](const std::stop_token& stop) {
        const bool by_ping = requests.kind == Requests::Kind::echo;
        (by_ping ? ask_by_ping : ask_memcached)(peer, requests, log_, stop);
      }) {}

Answers ClosedLoop::answers() {
  worker_.check();
  return log_.read();
}

}  // namespace usbeth::client
