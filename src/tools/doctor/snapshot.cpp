#include "doctor/snapshot.hpp"

#include <fmt/core.h>

#include <deque>
#include <filesystem>
#include <fstream>

#include "host/fields.hpp"
#include "usbeth/encoding.hpp"
#include "usbeth/log.hpp"

namespace usbeth::doctor {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view live_facts_file = "/live-facts.txt";

void write_copy(const fs::path& path, const std::string& text) {
  if (!(std::ofstream(path) << text).flush()) throw_errno("cannot write " + path.string());
}

// Follows the path as the kernel would, and makes each folder and link on the way. sysfs tells what
// belongs to what only by its links. `at` never has one in it, so nothing lands outside the folder.
void copy_path(const std::string& folder, const host::SystemFiles& files, const fs::path& path,
               bool with_content) {
  std::deque<fs::path> left(path.begin(), path.end());
  fs::path at = "/";
  for (int links = 0; !left.empty() && links < 40;) {
    const fs::path next = (at / left.front()).lexically_normal();
    left.pop_front();
    const fs::path original = files.locate(next.string()), copy = folder + next.string();
    std::error_code ignored;  // what has gone meanwhile is left out
    const fs::file_status status = fs::symlink_status(original, ignored);
    if (fs::is_symlink(status)) {
      const fs::path target = (at / fs::read_symlink(original, ignored)).lexically_normal();
      fs::create_symlink(target.lexically_relative(at), copy, ignored);
      left.insert(left.begin(), target.begin(), target.end());
      ++links;
    } else if (fs::is_directory(status)) {
      fs::create_directories(copy);
      at = next;
    } else {
      if (!fs::is_regular_file(status) || next.filename() == "serial") return;
      const auto text = with_content && left.empty() ? files.read(next.string()) : std::nullopt;
      if (text || !fs::exists(copy)) write_copy(copy, text ? *text + "\n" : "");
      return;
    }
  }
}

}  // namespace

void save_snapshot(const std::string& folder, const host::SystemFiles& files,
                   const host::SystemFiles::Uses& uses, const LiveFacts& live) {
  try {
    if (!fs::create_directories(folder) && !fs::is_empty(folder)) {
      throw Error(fmt::format("{} is not empty; give --save a new folder", folder));
    }
    for (const auto& [path, read] : uses) copy_path(folder, files, path, read);
  } catch (const fs::filesystem_error& error) {
    throw Error(fmt::format("cannot save a snapshot in {}: {}", folder, error.code().message()));
  }
  std::string text;
  for (const auto& [name, value] : live)
    text += printable(fmt::format("{} {}", name, value)) + "\n";
  write_copy(folder + std::string(live_facts_file), text);
}

LiveFacts load_live_facts(const host::SystemFiles& snapshot) {
  LiveFacts live;
  const std::string text = to_utf8(snapshot.read(live_facts_file).value_or(""));
  for (const auto line : host::lines_of(text)) {
    const std::size_t space = line.find_first_of(" \t");
    if (space != line.npos) live.emplace(line.substr(0, space), host::trimmed(line.substr(space)));
  }
  return live;
}

}  // namespace usbeth::doctor
