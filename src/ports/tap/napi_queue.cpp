#include "tap/napi_queue.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cstdlib>
#include <string>
#include <string_view>
#include <thread>
#include <utility>

#include "base/posix.hpp"

namespace usbeth::tap {

using namespace std::chrono_literals;

NapiQueue::NapiQueue(pid_t thread)
    : status_(
          ::open(("/proc/" + std::to_string(thread) + "/status").c_str(), O_RDONLY | O_CLOEXEC)) {
  ::clock_getcpuclockid(thread, &clock_);
}

bool NapiQueue::admit(std::size_t packets, std::size_t bytes) {
  // Policy. At most twice as much can wait, which is about 2000 frames.
  constexpr std::size_t between_checks = 2 << 20;
  constexpr std::size_t least_packet = 2048;
  if (written_ >= between_checks) {
    for (const TimePoint end = Clock::now() + 20ms; !has_slept();
         std::this_thread::sleep_for(200us)) {
      if (Clock::now() > end) return false;
    }
    written_ = 0;
  }
  written_ += std::max(bytes, packets * least_packet);
  return true;
}

// Since the last call. Also true of a thread that has ended.
bool NapiQueue::has_slept() {
  std::array<char, 4096> text{};
  const ssize_t length = ::pread(status_.get(), text.data(), text.size() - 1, 0);
  const std::string_view status(text.data(),
                                static_cast<std::size_t>(std::max<ssize_t>(length, 0)));
  constexpr std::string_view key = "\nvoluntary_ctxt_switches:";
  const std::size_t at = status.rfind(key);
  if (at == std::string_view::npos) return true;
  const std::uint64_t sleeps = std::strtoull(&text.at(at + key.size()), nullptr, 10);
  return std::exchange(sleeps_, sleeps) != sleeps ||
         status.find("\nState:\tS") != std::string_view::npos;
}

Duration NapiQueue::cpu_time() const { return time_on(clock_); }

}  // namespace usbeth::tap
