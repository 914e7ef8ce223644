// Each journal is one file, named by the time of its first entry, with a line for each setting.
// Its owner holds a lock on it, which the kernel drops however the owner ends: a journal that can
// be locked is abandoned. Like the settings themselves, /run does not outlast a reboot.
#include "undo/journal.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/file.h>
#include <unistd.h>

#include <chrono>
#include <filesystem>
#include <iomanip>
#include <sstream>

#include "netlink/namespaces.hpp"
#include "usbeth/error.hpp"
#include "usbeth/log.hpp"

namespace usbeth::undo {
namespace {

constexpr std::string_view journal_folder = "/run/usbeth/journal/";

// Ends the name of a journal, because the same interface name means something else elsewhere.
std::string namespace_suffix() { return fmt::format(".net{}", netlink::this_network_namespace()); }

std::string journal_line(const Setting& setting) {
  std::ostringstream line;
  line << setting.kind << ' ' << std::quoted(setting.target) << ' ' << std::quoted(setting.name)
       << ' ' << std::quoted(setting.value) << '\n';
  return line.str();
}

// Leaves in the file only what failed, and removes it if that is nothing.
void undo_entries(const std::vector<Setting>& entries, const std::string& path,
                  const host::SystemFiles& files, UndoReport& report) {
  std::string left;
  for (std::size_t i = entries.size(); i-- > 0;) {
    const Setting& entry = entries[i];
    try {
      if (!setting_exists(entry, files) || holds(entry, files)) continue;
      write_setting(entry, files);
      report.restored.push_back(describe(entry));
    } catch (const Error& error) {
      report.failed.push_back(fmt::format("cannot restore {}: {}", describe(entry), error.what()));
      left.insert(0, journal_line(entry));
    }
  }
  if (left.empty()) {
    ::unlink(files.locate(path).c_str());
  } else if (const auto error = files.write(path, left)) {
    report.failed.push_back(fmt::format("cannot update {}: {}", path, error.message()));
  }
}

}  // namespace

std::vector<Setting> parse_journal(const std::string& text) {
  std::vector<Setting> entries;
  std::istringstream lines(text);
  for (Setting entry; lines >> entry.kind >> std::quoted(entry.target) >> std::quoted(entry.name) >>
                      std::quoted(entry.value);) {
    entries.push_back(entry);
  }
  return entries;
}

Journal::~Journal() {
  try {
    for (const auto& failure : undo().failed) log::warning(failure);
  } catch (const std::exception& error) {
    log::warning(error.what());
  }
}

void Journal::create_file() {
  std::error_code ignored;  // opening the file fails too, and says why
  std::filesystem::create_directories(files_.locate(journal_folder), ignored);
  const auto now = std::chrono::steady_clock::now().time_since_epoch();
  path_ = fmt::format("{}{:020}-{}{}", journal_folder, now.count(), ::getpid(), namespace_suffix());
  // It gets its name only once it is locked, so that nobody takes it for abandoned.
  const std::string path = files_.locate(path_), draft = path + ".new";
  Fd file(::open(draft.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_APPEND | O_CLOEXEC, 0600));
  if (!file || ::flock(file.get(), LOCK_EX) != 0 || ::rename(draft.c_str(), path.c_str()) != 0) {
    throw_errno(fmt::format("cannot keep a journal in {} (that needs root)", journal_folder));
  }
  file_ = std::move(file);
}

void Journal::record(const Setting& before) {
  if (dry_run_) {
    entries_.push_back(before);
    return;
  }
  if (!file_) create_file();
  const std::string line = journal_line(before);
  const off_t length = ::lseek(file_.get(), 0, SEEK_END);
  if (::write(file_.get(), line.data(), line.size()) != static_cast<ssize_t>(line.size())) {
    // Half a line would swallow the next.
    if (::ftruncate(file_.get(), length) != 0) throw_errno("cannot write to " + path_);
    throw Error(fmt::format("cannot write to {}; make room in /run", path_));
  }
  entries_.push_back(before);
}

UndoReport Journal::undo() {
  UndoReport report;
  if (file_) undo_entries(entries_, path_, files_, report);
  abandon();
  return report;
}

void Journal::abandon() {
  entries_.clear();
  file_.reset();
}

UndoReport undo_abandoned_journals(const host::SystemFiles& files) {
  UndoReport report;
  const auto names = files.list(journal_folder);
  for (std::size_t i = names.size(); i-- > 0;) {
    if (!names[i].ends_with(namespace_suffix())) continue;
    const std::string path = std::string(journal_folder) + names[i];
    const Fd file(::open(files.locate(path).c_str(), O_RDWR | O_CLOEXEC));
    if (!file && files.exists(path)) {
      report.failed.push_back(fmt::format("cannot open {}; run as root", path));
    }
    if (!file || ::flock(file.get(), LOCK_EX | LOCK_NB) != 0) continue;
    if (const auto text = files.read(path)) undo_entries(parse_journal(*text), path, files, report);
  }
  return report;
}

}  // namespace usbeth::undo
