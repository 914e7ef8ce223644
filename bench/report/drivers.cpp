#include "report/drivers.hpp"

#include <algorithm>
#include <array>

namespace usbeth::report {
namespace {

constexpr std::string_view tuned_suffix = "-tuned";

std::string with_first_word(const std::string& driver, const std::string& from,
                            const std::string& to) {
  const bool fits = !from.empty() && !to.empty() && (driver + "-").starts_with(from + "-");
  return fits ? to + driver.substr(from.size()) : driver;
}

}  // namespace

std::string real_name(const std::string& driver, const std::string& module) {
  return with_first_word(driver, "kernel", module);
}

std::string role_of(const std::string& driver, const std::string& module) {
  return module == "usbeth" ? driver : with_first_word(driver, module, "kernel");
}

bool is_other_kernel_driver(const std::string& role) {
  constexpr std::array modules{"r8152", "ax88179_178a", "cdc_ncm", "cdc_ether"};
  std::string_view module = role;
  if (module.ends_with(tuned_suffix)) module.remove_suffix(tuned_suffix.size());
  return std::ranges::count(modules, module) != 0;
}

std::optional<int> effort_of(const std::string& role) {
  const int tuned = role.ends_with(tuned_suffix) ? 1 : 0;
  if (role == "kernel" || role == "kernel-tuned") return tuned;
  if (is_other_kernel_driver(role)) return 2 + tuned;
  return role == "usbeth" ? std::optional(4) : std::nullopt;
}

}  // namespace usbeth::report
