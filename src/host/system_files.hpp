// The small files of /proc, /sys and /run, or a copy of them under another root.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <system_error>
#include <vector>

namespace usbeth::host {

// Paths are absolute, as on the machine. What is missing or unreadable gives an empty answer,
// because these files come and go.
class SystemFiles {
 public:
  SystemFiles() = default;
  explicit SystemFiles(std::string root) : root_(std::move(root)) {}

  // Each path that was looked at, and whether its content was.
  using Uses = std::map<std::string, bool>;
  // The same files, which add to `uses`.
  SystemFiles noting(Uses& uses) const;

  std::string locate(std::string_view path) const;
  bool exists(std::string_view path) const;
  // Without the line end. A file of more than 16 MiB counts as unreadable.
  std::optional<std::string> read(std::string_view path) const;
  std::optional<std::uint64_t> read_number(std::string_view path, int base = 10) const;
  // The names in a folder, sorted.
  std::vector<std::string> list(std::string_view path) const;
  // The last part of a symbolic link's target.
  std::string link_name(std::string_view path) const;
  // The path without symbolic links; empty if it leads nowhere, or out of the root.
  std::string resolve(std::string_view path) const;
  // Never creates the file.
  std::error_code write(std::string_view path, std::string_view text) const;

 private:
  std::string root_;
  Uses* uses_ = nullptr;
};

// With its parents. Whatever the umask, no other user may write in a new one. A failure shows
// when the folder is used.
void make_folders(const std::string& path);
// Writes PATH.new and renames it, so that a reader finds the old content or the new, never a part.
std::error_code replace_file(const std::string& path, std::string_view content, unsigned mode);

}  // namespace usbeth::host
