// The protocol is one datagram. Linking libsystemd for it would shut out systems without one.
#include "service/supervisor.hpp"

#include <sys/socket.h>
#include <sys/un.h>

#include <cstddef>

#include "base/posix.hpp"
#include "host/fields.hpp"

namespace usbeth::service {
namespace {

void notify(std::string_view state) {
  const std::string_view path = environment_variable("NOTIFY_SOCKET");
  sockaddr_un address{.sun_family = AF_UNIX};
  if (path.empty() || path.size() >= sizeof address.sun_path) return;
  path.copy(address.sun_path, path.size());
  if (path[0] == '@') address.sun_path[0] = 0;
  const Fd socket(::socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0));
  ::sendto(socket.get(), state.data(), state.size(), MSG_DONTWAIT,
           reinterpret_cast<const sockaddr*>(&address),
           static_cast<socklen_t>(offsetof(sockaddr_un, sun_path) + path.size()));
}

}  // namespace

Supervisor::Supervisor(EventLoop& loop) {
  notify("READY=1");
  const auto limit =
      host::number_in<std::int64_t>(environment_variable("WATCHDOG_USEC")).value_or(0);
  if (limit <= 0) return;
  // A quarter, because a recovery can hold the loop up for seconds.
  period_ = std::chrono::microseconds(std::min<std::int64_t>(limit / 4, 60'000'000));
  timer_ = loop.timer([this] {
    relay_([] { notify("WATCHDOG=1"); });
    timer_->start(period_);
  });
  timer_->start(period_);
}

Supervisor::~Supervisor() { notify("STOPPING=1"); }

}  // namespace usbeth::service
