#include "emu/options.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <charconv>

#include "emu/packet.hpp"
#include "emu/variants.hpp"
#include "usbeth/error.hpp"
#include "usbeth/log.hpp"

namespace usbeth::emu {
namespace {

constexpr std::uint64_t most_generated = std::uint64_t{1} << 32;  // their numbers have 32 bits
constexpr std::size_t largest_generated = 16380;  // more than any of the chips takes

bool is_possible(const Burst& burst) {
  return burst.count >= 1 && burst.count <= most_generated && burst.size >= min_frame_size &&
         burst.size <= largest_generated;
}

[[noreturn]] void refuse_burst(std::string_view text) {
  throw UsageError(fmt::format(
      "cannot generate '{}'; give COUNT or COUNTxBYTES, with 1 to {} frames of {} to {} bytes",
      printable(text), most_generated, min_frame_size, largest_generated));
}

template <typename Number>
bool read_number(std::string_view text, Number& value) {
  const auto [end, error] = std::from_chars(text.begin(), text.end(), value);
  return error == std::errc{} && end == text.end();
}

}  // namespace

void validate(const Options& options) {
  constexpr unsigned max_wire_rate = 100'000;
  constexpr unsigned max_adapters = 255;

  traits_of(options);
  parse_usb_speed(name_of(options.usb));
  if (std::ranges::count(link_speeds, options.link_speed) == 0) {
    throw UsageError(fmt::format("a link cannot run at {} Mbit/s; choose 10, 100, 1000 or 2500",
                                 options.link_speed));
  }
  if (options.wire_rate.value_or(0) > max_wire_rate) {
    throw UsageError(
        fmt::format("a wire rate of {} Mbit/s is out of range; choose 1 to {}, or 0 for unpaced",
                    *options.wire_rate, max_wire_rate));
  }
  if (options.generate && !is_possible(*options.generate)) {
    refuse_burst(fmt::format("{}x{}", options.generate->count, options.generate->size));
  }
  if (options.index >= max_adapters) {
    throw UsageError(fmt::format("at most {} adapters can be emulated", max_adapters));
  }
}

Burst parse_burst(std::string_view text) {
  Burst burst;
  const std::size_t cross = text.find('x');
  if (!read_number(text.substr(0, cross), burst.count) ||
      (cross != std::string_view::npos && !read_number(text.substr(cross + 1), burst.size)) ||
      !is_possible(burst)) {
    refuse_burst(text);
  }
  return burst;
}

UsbSpeed parse_usb_speed(std::string_view text) {
  if (text == "super") return UsbSpeed::super;
  if (text == "high") return UsbSpeed::high;
  throw UsageError(
      fmt::format("the emulators have no USB speed '{}'; choose super or high", printable(text)));
}

}  // namespace usbeth::emu
