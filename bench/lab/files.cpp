#include "lab/files.hpp"

#include <fcntl.h>
#include <fmt/core.h>

#include <fstream>
#include <sstream>

#include "usbeth/error.hpp"

namespace usbeth::lab {

std::string contents_of(const std::filesystem::path& path) {
  const std::ifstream file(path, std::ios::binary);
  if (!file) throw_errno(fmt::format("cannot read {}", path.string()));
  std::ostringstream text;
  text << file.rdbuf();
  return std::move(text).str();
}

Fd create_file(const std::filesystem::path& path, std::string_view purpose) {
  if (path.empty()) return {};
  Fd file(::open(path.c_str(), O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0666));
  if (!file) throw_errno(fmt::format("cannot write {} to {}", purpose, path.string()));
  return file;
}

std::string path_of(int fd) { return fmt::format("/proc/self/fd/{}", fd); }

std::filesystem::path beside_this_program(std::string_view name) {
  return std::filesystem::read_symlink("/proc/self/exe").replace_filename(name);
}

}  // namespace usbeth::lab
