#include "emu/reporter.hpp"

#include <algorithm>
#include <array>

namespace usbeth::emu {

void Reporter::wrote(const RegisterWrite& write) const {
  if (callbacks_.wrote) callbacks_.wrote(write);
}

void Reporter::wrote(std::string_view space, std::size_t address, Bytes data) const {
  for (std::size_t at = 0; at < data.size(); at += 8) {
    std::array<std::uint8_t, 8> value{};
    const std::size_t width = std::min(value.size(), data.size() - at);
    std::ranges::copy(data.subspan(at, width), value.begin());
    wrote({space, static_cast<std::uint16_t>(address + at), width, load_le64(value, 0)});
  }
}

void Reporter::violate(ViolationKind kind, std::string message) {
  constexpr std::ptrdiff_t kept_per_kind = 8;
  ++counters.violations;
  if (std::ranges::count(violations_, kind, &Violation::kind) == kept_per_kind) return;
  if (std::ranges::count(violations_, message, &Violation::message) != 0) return;
  violations_.push_back({kind, std::move(message)});
  if (callbacks_.violated) callbacks_.violated(violations_.back());
}

}  // namespace usbeth::emu
