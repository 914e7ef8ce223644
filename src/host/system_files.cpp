#include "host/system_files.hpp"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <filesystem>

#include "base/posix.hpp"
#include "host/fields.hpp"
#include "usbeth/fd.hpp"

namespace usbeth::host {

SystemFiles SystemFiles::noting(Uses& uses) const {
  SystemFiles copy = *this;
  copy.uses_ = &uses;
  return copy;
}

std::string SystemFiles::locate(std::string_view path) const {
  if (uses_ != nullptr) uses_->emplace(path, false);
  return root_ + std::string(path);
}

bool SystemFiles::exists(std::string_view path) const {
  return ::access(locate(path).c_str(), F_OK) == 0;
}

std::optional<std::string> SystemFiles::read(std::string_view path) const {
  constexpr std::size_t largest = 16 << 20;
  const Fd file(::open(locate(path).c_str(), O_RDONLY | O_NONBLOCK | O_CLOEXEC));
  if (!file) return std::nullopt;
  if (uses_ != nullptr) (*uses_)[std::string(path)] = true;
  std::string text;
  std::array<char, 4096> buffer{};
  while (const ssize_t count = ::read(file.get(), buffer.data(), buffer.size())) {
    if (count < 0) return std::nullopt;
    text.append(buffer.data(), static_cast<std::size_t>(count));
    if (text.size() > largest) return std::nullopt;
  }
  text.erase(text.find_last_not_of("\r\n") + 1);
  return text;
}

std::optional<std::uint64_t> SystemFiles::read_number(std::string_view path, int base) const {
  return number_in(trimmed(read(path).value_or("")), base);
}

std::vector<std::string> SystemFiles::list(std::string_view path) const {
  std::vector<std::string> names;
  std::error_code error;
  for (std::filesystem::directory_iterator entry(locate(path), error);
       !error && entry != end(entry); entry.increment(error)) {
    names.push_back(entry->path().filename());
    if (uses_ != nullptr) uses_->emplace(std::string(path) + "/" + names.back(), false);
  }
  std::ranges::sort(names);
  return names;
}

std::string SystemFiles::link_name(std::string_view path) const {
  std::error_code ignored;
  return std::filesystem::read_symlink(locate(path), ignored).filename();
}

std::string SystemFiles::resolve(std::string_view path) const {
  std::error_code ignored;
  std::string top = std::filesystem::canonical(locate("/"), ignored);
  if (!top.ends_with('/')) top += '/';
  const std::string whole = std::filesystem::canonical(locate(path), ignored);
  return whole.starts_with(top) ? whole.substr(top.size() - 1) : "";
}

std::error_code SystemFiles::write(std::string_view path, std::string_view text) const {
  const Fd file(::open(locate(path).c_str(), O_WRONLY | O_TRUNC | O_CLOEXEC));
  if (file && ::write(file.get(), text.data(), text.size()) >= 0) return {};
  return {errno, std::generic_category()};
}

void make_folders(const std::string& path) {
  std::filesystem::path folder;
  for (const auto& part : std::filesystem::path(path)) ::mkdir((folder /= part).c_str(), 0755);
}

std::error_code replace_file(const std::string& path, std::string_view content, unsigned mode) {
  const std::string draft = path + ".new";
  const Fd file(::open(draft.c_str(), O_WRONLY | O_CREAT | O_TRUNC | O_NOFOLLOW | O_CLOEXEC, mode));
  if (file && write_all(file.get(), content) && ::fsync(file.get()) == 0 &&
      ::rename(draft.c_str(), path.c_str()) == 0) {
    return {};
  }
  const std::error_code error(errno, std::generic_category());
  ::unlink(draft.c_str());
  return error;
}

}  // namespace usbeth::host
