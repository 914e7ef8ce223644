#include "usbeth/log.hpp"

#include <spdlog/logger.h>
#include <spdlog/sinks/stdout_sinks.h>

#include <algorithm>
#include <array>
#include <boost/locale/utf.hpp>
#include <utility>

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
  logger().log(to_spdlog(level), "{}{}", prefixes.at(static_cast<std::size_t>(level)),
               printable(message));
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
