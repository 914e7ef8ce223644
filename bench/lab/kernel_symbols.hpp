// Names for addresses in the guest's kernel. Debian ships none, so they come from the guest.
#pragma once

#include <cstdint>
#include <filesystem>
#include <map>
#include <string>
#include <string_view>

namespace usbeth::lab {

struct Symbol {
  std::string function;
  std::string file;  // "kernel", a module in brackets, or a program or library
  auto operator<=>(const Symbol&) const = default;
};

class KernelSymbols {
 public:
  // Lines of /proc/kallsyms and /proc/modules, in any order.
  explicit KernelSymbols(std::string_view text);

  Symbol find(std::uint64_t address) const;

 private:
  std::map<std::uint64_t, Symbol> starts_;
};

// Reading /proc/kallsyms takes a guest seconds, so the first to boot a kernel leaves the kernel's
// own part in its folder of the cache. That part is at the same addresses in every boot.
bool has_cached_symbols(const std::filesystem::path& kernel);
void cache_symbols(const std::filesystem::path& kernel, std::string_view from_guest);
KernelSymbols load_symbols(const std::filesystem::path& kernel, std::string_view from_guest);

}  // namespace usbeth::lab
