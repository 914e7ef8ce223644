#include "host/own_program.hpp"

namespace usbeth::host {

std::optional<std::filesystem::path> own_archive() {
  const auto folder = std::filesystem::read_symlink("/proc/self/exe").parent_path();
  std::error_code ignored;
  if (folder.filename() != "lib" || !std::filesystem::exists(folder / "usbeth-program", ignored))
    return std::nullopt;
  return folder.parent_path();
}

std::filesystem::path own_program() {
  const auto archive = own_archive();
  return archive ? *archive / "usbeth" : std::filesystem::read_symlink("/proc/self/exe");
}

}  // namespace usbeth::host
