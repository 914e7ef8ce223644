#include "emu/fault.hpp"

#include <fmt/format.h>

#include <charconv>

#include "usbeth/error.hpp"
#include "usbeth/log.hpp"

namespace usbeth::emu {

constexpr std::array<std::string_view, all_fault_kinds.size()> kind_names{
    "unplug",
    "link-flap",
    "tx-hang",
    "rx-hang",
    "stall",
    "protocol-error",
    "babble",
    "control-timeout",
    "corrupt-rx",
    "phy-off",
    "pause-flood",
    "report-overflow",
    "control-slow",
    "garbled-rx",
    "garbled-rx-until-reset",
    "garbled-rx-until-replug"};

std::string_view name_of(FaultKind kind) { return kind_names.at(static_cast<std::size_t>(kind)); }

std::string fault_names() { return fmt::to_string(fmt::join(kind_names, ", ")); }

FaultKind parse_fault_kind(std::string_view text) {
  for (const FaultKind kind : all_fault_kinds) {
    if (text == name_of(kind)) return kind;
  }
  throw UsageError(
      fmt::format("there is no fault '{}'; choose from {}", printable(text), fault_names()));
}

Fault parse_fault(std::string_view text) {
  constexpr double latest = 30 * 24 * 3600;
  const std::size_t at = text.find('@');
  const FaultKind kind = parse_fault_kind(text.substr(0, at));
  const std::string_view time = text.substr(at == std::string_view::npos ? text.size() : at + 1);
  double seconds = 0;
  const auto [end, error] =
      std::from_chars(time.begin(), time.end(), seconds, std::chars_format::fixed);
  const bool in_range = seconds >= 0 && seconds <= latest;
  if (error != std::errc{} || end != time.end() || !in_range) {
    throw UsageError(fmt::format("the fault '{}' needs a time from 0 to {} s, as in {}@2.5",
                                 printable(text), latest, name_of(kind)));
  }
  return {kind, std::chrono::round<Duration>(std::chrono::duration<double>(seconds))};
}

}  // namespace usbeth::emu
