#include "lab/kernel_symbols.hpp"

#include <fmt/core.h>
#include <unistd.h>

#include <fstream>

#include "host/fields.hpp"
#include "lab/files.hpp"

namespace usbeth::lab {
namespace {

constexpr const char* symbols_file = "kallsyms";
constexpr const char* unknown_function = "?";

// "ADDRESS TYPE NAME [MODULE]". Names with a dollar only mark where arm64's code begins.
bool is_function(const std::vector<std::string_view>& words) {
  return words.size() >= 3 && words[1].size() == 1 &&
         std::string_view("tTwW").find(words[1]) != std::string_view::npos &&
         !words[2].starts_with('$');
}

}  // namespace

KernelSymbols::KernelSymbols(std::string_view text) {
  for (const auto line : host::lines_of(text)) {
    const auto words = host::words_of(line);
    if (is_function(words)) {
      starts_[host::number_in(words[0], 16).value_or(0)] = {
          std::string(words[2]), std::string(words.size() > 3 ? words[3] : "kernel")};
    } else if (words.size() >= 6 && words[5].starts_with("0x")) {
      // "NAME SIZE USES USERS STATE ADDRESS"
      starts_.try_emplace(host::number_in(words[5].substr(2), 16).value_or(0),
                          Symbol{unknown_function, fmt::format("[{}]", words[0])});
    }
  }
}

Symbol KernelSymbols::find(std::uint64_t address) const {
  const auto after = starts_.upper_bound(address);
  return after == starts_.begin() ? Symbol{unknown_function, "kernel"} : std::prev(after)->second;
}

bool has_cached_symbols(const std::filesystem::path& kernel) {
  return std::filesystem::exists(kernel / symbols_file);
}

// A cache that cannot be written only makes each boot slower.
void cache_symbols(const std::filesystem::path& kernel, std::string_view from_guest) {
  if (has_cached_symbols(kernel)) return;
  const auto partial = kernel / fmt::format("{}.{}", symbols_file, ::getpid());
  std::ofstream file(partial);
  for (const auto line : host::lines_of(from_guest)) {
    const auto words = host::words_of(line);
    if (words.size() == 3 && is_function(words)) file << line << '\n';
  }
  const bool has_any = file.tellp() > 0;
  file.close();
  std::error_code ignored;
  if (file && has_any) std::filesystem::rename(partial, kernel / symbols_file, ignored);
  std::filesystem::remove(partial, ignored);
}

KernelSymbols load_symbols(const std::filesystem::path& kernel, std::string_view from_guest) {
  std::string text = has_cached_symbols(kernel) ? contents_of(kernel / symbols_file) : "";
  return KernelSymbols(text.append(from_guest));
}

}  // namespace usbeth::lab
