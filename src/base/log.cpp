#include "usbeth/log.hpp"

#include <spdlog/logger.h>
#include <spdlog/sinks/stdout_sinks.h>

#include <algorithm>
#include <array>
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

// The length of the well-formed, printable UTF-8 character that starts `text`, or 0.
std::size_t printable_length(std::string_view text) {
  const auto lead = static_cast<unsigned char>(text[0]);
  if (lead < 0x80) return lead >= 0x20 && lead != 0x7f ? 1 : 0;
  if (lead < 0xc2 || lead > 0xf4) return 0;
  const std::size_t length = 2U + (lead >= 0xe0 ? 1U : 0U) + (lead >= 0xf0 ? 1U : 0U);
  if (text.size() < length) return 0;
  char32_t code = lead & (0x7fU >> length);
  for (std::size_t i = 1; i < length; ++i) {
    const auto next = static_cast<unsigned char>(text[i]);
    if ((next & 0xc0) != 0x80) return 0;
    code = code << 6 | (next & 0x3fU);
  }
  // Two-byte characters start after the C1 controls.
  constexpr std::array<char32_t, 3> lowest{0xa0, 0x800, 0x10000};
  const bool surrogate = code >= 0xd800 && code <= 0xdfff;
  return code >= lowest.at(length - 2) && code <= 0x10ffff && !surrogate ? length : 0;
}

}  // namespace

std::string printable(std::string_view text) {
  std::string clean;
  while (!text.empty()) {
    const std::size_t length = printable_length(text);
    clean += length != 0 ? text.substr(0, length) : "?";
    text.remove_prefix(length != 0 ? length : 1);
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
