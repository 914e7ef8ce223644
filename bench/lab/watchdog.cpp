#include "lab/watchdog.hpp"

#include <fmt/format.h>
#include <sys/socket.h>

#include "host/fields.hpp"
#include "lab/process.hpp"

namespace usbeth::lab {

Watchdog::Watchdog(EventLoop& loop, Monitor& monitor, Monitor::Reader hung)
    : loop_(loop),
      monitor_(monitor),
      hung_(std::move(hung)),
      timer_(loop.timer([this] { check(); })) {
  timer_->start(interval);
}

void Watchdog::note_console_output() {
  if (!agent_) silent_intervals_ = 0;
}

Fd Watchdog::connect_agent() {
  auto [ours, theirs] = socket_pair(SOCK_SEQPACKET);
  echoes_.reset();
  agent_ = std::move(ours);
  silent_intervals_ = 0;
  echoes_ = loop_.watch(agent_.get(), EventLoop::Ready::read, [this] {
    char echo = 0;
    const ssize_t count = ::recv(agent_.get(), &echo, 1, MSG_DONTWAIT);
    if (count > 0) silent_intervals_ = 0;
    if (count == 0) echoes_.reset();
  });
  return std::move(theirs);
}

void Watchdog::check() {
  timer_->start(interval);
  if (agent_) ::send(agent_.get(), "?", 1, MSG_DONTWAIT | MSG_NOSIGNAL);
  if (++silent_intervals_ == most_silent_intervals + 1) monitor_.ask("info registers -a", hung_);
  if (silent_intervals_ > most_silent_intervals + 1) hung_("");
}

std::string describe_cores(std::string_view registers, const KernelSymbols& symbols) {
  std::vector<std::string> cores;
  for (const auto word : host::words_of(registers)) {
    // By the processor: x86 in 64 or 32 bits, or arm64.
    if (!word.starts_with("RIP=") && !word.starts_with("EIP=") && !word.starts_with("PC="))
      continue;
    const auto address = host::number_in(word.substr(word.find('=') + 1), 16).value_or(0);
    const Symbol symbol = symbols.find(address);
    const std::string place = address >> 63U == 0
                                  ? "outside the kernel"
                                  : fmt::format("in {} ({})", symbol.function, symbol.file);
    cores.push_back(fmt::format("CPU{} is at {:#x}, {}", cores.size(), address, place));
  }
  return cores.empty() ? "QEMU does not answer either" : fmt::to_string(fmt::join(cores, "; "));
}

}  // namespace usbeth::lab
