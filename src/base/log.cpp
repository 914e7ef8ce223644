#include "usbeth/log.hpp"

#include <pthread.h>
#include <spdlog/async.h>
#include <spdlog/logger.h>
#include <spdlog/sinks/stdout_sinks.h>

#include <algorithm>
#include <array>
#include <boost/locale/utf.hpp>
#include <mutex>
#include <utility>

#include "usbeth/signals_blocked.hpp"

namespace usbeth {
namespace {

spdlog::logger& logger() {
  static spdlog::logger instance = [] {
    spdlog::logger made("usbeth", std::make_shared<spdlog::sinks::stderr_sink_mt>());
    made.set_pattern("%v");
    return made;
  }();
  return instance;
}

struct Writer {
  std::shared_ptr<spdlog::details::thread_pool> thread;
  std::shared_ptr<spdlog::async_logger> logger;
};

std::mutex background_mutex;
Writer background;

spdlog::level::level_enum to_spdlog(log::Level level) {
  constexpr std::array levels{spdlog::level::debug, spdlog::level::info, spdlog::level::warn,
                              spdlog::level::err};
  return levels.at(static_cast<std::size_t>(level));
}

}  // namespace

std::string printable(std::string_view text) {
  std::string clean;
  while (!text.empty()) {
    const auto* end = text.begin();
    // Past the last code point for a broken character.
    const auto code = boost::locale::utf::utf_traits<char>::decode(end, text.end());
    const bool good = code >= 0x20 && (code < 0x7f || code >= 0xa0) && code <= 0x10ffff;
    clean += good ? std::string_view(text.begin(), end) : "?";
    text = {good ? end : text.begin() + 1, text.end()};
  }
  return clean;
}

void log::set_level(Level level) { logger().set_level(to_spdlog(level)); }

void log::write(Level level, std::string_view message) {
  constexpr std::array prefixes{"debug: ", "", "warning: ", "error: "};
  if (!logger().should_log(to_spdlog(level))) return;
  const std::string line = prefixes.at(static_cast<std::size_t>(level)) + printable(message);
  const std::scoped_lock lock(background_mutex);
  (background.logger ? *background.logger : logger()).log(to_spdlog(level), line);
}

log::Background::Background() {
  constexpr std::size_t most_lines = 512;
  const SignalsBlocked blocked;
  const std::scoped_lock lock(background_mutex);
  background.thread = std::make_shared<spdlog::details::thread_pool>(
      most_lines, 1, [] { pthread_setname_np(pthread_self(), "usbeth-log"); });
  background.logger =
      std::make_shared<spdlog::async_logger>("usbeth", logger().sinks().front(), background.thread,
                                             spdlog::async_overflow_policy::overrun_oldest);
  background.logger->set_level(spdlog::level::debug);
}

log::Background::~Background() {
  const std::scoped_lock lock(background_mutex);
  background = {};
}

void log::RateLimit::write(Level level, std::string_view message,
                           std::chrono::steady_clock::time_point now) {
  constexpr std::chrono::hours interval(1);
  if (refilled_at_ > now + 19 * interval) {
    ++left_out_;
    return;
  }
  refilled_at_ = std::max(refilled_at_, now) + interval;
  const std::uint64_t left_out = std::exchange(left_out_, 0);
  log::write(level, left_out == 0 ? std::string(message)
                                  : fmt::format("{} ({} more were not logged)", message, left_out));
}

}  // namespace usbeth
