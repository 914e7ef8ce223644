// Saving replaces the whole file in one rename, so the lock is a file of its own.
#include "undo/journal.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <chrono>
#include <fstream>
#include <list>
#include <sstream>
#include <tuple>

#include "host/process.hpp"
#include "undo/format.hpp"
#include "undo/revert.hpp"
#include "usbeth/log.hpp"

namespace usbeth::undo {
namespace {

constexpr std::string_view extension = ".undo";

// This network namespace's journals, with those of which a kill left only a lock or a draft.
std::set<std::string> list_journals(const std::string& folder, const host::SystemFiles& files) {
  std::set<std::string> names;
  for (const auto& file : files.list(folder + "/journal")) {
    const std::size_t end = file.rfind(extension);
    if (end == std::string::npos) continue;
    if (is_port_journal(file) || file.starts_with(namespace_prefix())) {
      names.insert(file.substr(0, end));
    }
  }
  return names;
}

// Not through SystemFiles, whose limit is less than a journal of a large routing table.
std::string read_whole(const std::string& path) {
  std::ostringstream text;
  text << std::ifstream(path).rdbuf();
  return std::move(text).str();
}

// Without the lock.
std::vector<Entry> peek(const std::string& name, const host::SystemFiles& files) {
  const auto path = fmt::format("{}/journal/{}{}", runtime_folder(files), name, extension);
  return decode(read_whole(files.locate(path))).value_or(std::vector<Entry>{});
}

bool is_same_setting(const Change& one, const Change& other) {
  const auto *first = std::get_if<Setting>(&one), *second = std::get_if<Setting>(&other);
  return first != nullptr && second != nullptr && describe(*first) == describe(*second);
}

// Returns whether the entry is finished with.
bool try_to_revert(const Change& change, Replay replay) {
  try {
    std::visit([&](const auto& each) { revert(each, replay); }, change);
    return true;
  } catch (const Missing&) {
    // After a failure, it may belong to an adapter that has yet to come back.
    return replay.report.failed.empty();
  } catch (const std::exception& error) {
    replay.report.failed.emplace_back(error.what());
    return false;
  }
}

std::string interface_of(const Entry& entry) {
  const auto* setting = std::get_if<Setting>(&entry.change);
  return setting != nullptr ? interface_of(*setting) : "";
}

}  // namespace

std::map<std::string, std::int64_t> list_taken_interfaces(const host::SystemFiles& files) {
  std::map<std::string, std::int64_t> taken;
  for (const auto& name : list_journals(runtime_folder(files), files)) {
    if (!is_port_journal(name)) continue;
    for (const Entry& entry : peek(name, files)) {
      const auto* adapter = std::get_if<TakenAdapter>(&entry.change);
      if (adapter != nullptr && adapter->network)
        taken[adapter->network->base.link.name] = entry.time;
    }
  }
  return taken;
}

Journal::Journal(std::string name, Mode mode, host::SystemFiles files)
    : name_(std::move(name)), mode_(mode), files_(std::move(files)) {}

std::string Journal::path(std::string_view suffix) const {
  return files_.locate(
      fmt::format("{}/journal/{}{}{}", runtime_folder(files_), name_, extension, suffix));
}

bool Journal::busy() {
  if (lock_ || !entries_.empty() || dry_run()) return false;
  lock_error_ = "XDG_RUNTIME_DIR is not set";
  if (runtime_folder(files_).empty()) return false;
  const std::string folder = files_.locate(runtime_folder(files_) + "/journal");
  host::make_folders(folder);
  // Its last owner may remove the lock's file between the two calls.
  for (struct stat status{}; status.st_nlink == 0; ::fstat(lock_.get(), &status)) {
    lock_.reset(::open(path(".lock").c_str(), O_RDWR | O_CREAT | O_NOFOLLOW | O_CLOEXEC, 0600));
    if (lock_ && ::flock(lock_.get(), LOCK_EX | LOCK_NB) == 0) continue;
    const bool held = errno == EWOULDBLOCK;
    lock_error_ = fmt::format("{}: {}", folder, std::generic_category().message(errno));
    lock_.reset();
    return held;
  }
  ::unlink(path(".new").c_str());
  if (::access(path().c_str(), F_OK) != 0) return false;
  const std::string text = read_whole(path());
  const auto saved = decode(text);
  other_version_ = other_version_of(text);
  unreadable_ = !saved;
  entries_ = saved.value_or(std::vector<Entry>{});
  inherited_ = entries_.size();
  return false;
}

std::string Journal::why_unreadable() const {
  if (other_version_.empty()) {
    return path() +
           " is damaged, so what it holds is not restored; set that by hand, and delete the file";
  }
  return fmt::format(
      "{} is from usbeth {}, and this is {}; run `usbeth restore` with that version, or reboot",
      path(), other_version_, USBETH_VERSION);
}

void Journal::refuse_other_version() {
  if (!busy() && !other_version_.empty()) throw Error(why_unreadable());
}

void Journal::require() {
  mode_ = Mode::required;
  if (busy() || lock_) return;
  throw Error(
      fmt::format("cannot keep a journal ({}), so a crash would lose the settings; make room "
                  "there, or add --force",
                  lock_error_));
}

bool Journal::set_aside() {
  if (busy() || (inherited_ == 0 && !unreadable_)) return false;
  refuse_other_version();
  ::rename(path().c_str(), path(".old").c_str());
  log::warning("what could not be restored is now in " + path(".old"));
  entries_.clear();
  inherited_ = 0;
  unreadable_ = false;
  return true;
}

bool Journal::save() {
  if (!lock_) return false;
  if (entries_.empty()) return ::unlink(path().c_str()) == 0;
  return !host::replace_file(path(), encode(entries_), 0600);
}

void Journal::record(Change change) {
  ++changes_;
  if (dry_run()) return;
  if (busy())
    throw Error(describe_journal(name_) + " is in use by another usbeth; stop that first");
  if (unreadable_) set_aside();
  const auto is_same = [&](const Entry& entry) { return is_same_setting(entry.change, change); };
  if (std::ranges::any_of(entries_, is_same)) return;
  const std::chrono::nanoseconds now = std::chrono::steady_clock::now().time_since_epoch();
  entries_.push_back({.time = now.count(), .change = std::move(change)});
  if (save()) return;

  const std::string problem = fmt::format(
      "cannot keep a journal ({})", lock_ ? path() + " cannot be written; make room" : lock_error_);
  if (mode_ == Mode::required) {
    entries_.pop_back();
    throw Error(problem);
  }
  static bool warned = false;
  if (std::exchange(warned, true)) return;
  log::warning(problem + ", so after a crash `usbeth restore` could only give the adapter back");
}

void Journal::amend(Change change) {
  for (Entry& entry : std::span(entries_).subspan(inherited_)) {
    if (entry.change.index() != change.index()) continue;
    entry.change = std::move(change);
    save();
    return;
  }
}

void Journal::keep() {
  if (lock_) ::unlink(path(".lock").c_str());
  lock_.reset();
  entries_.clear();
  inherited_ = 0;
}

bool Journal::undo() {
  Report report;
  replay(std::array{this}, report, true);
  keep();
  for (const auto& failure : report.failed) log::warning(failure);
  return report.failed.empty();
}

// By the time of each entry, since two journals may have changed one setting in turn.
void Journal::replay(std::span<Journal* const> journals, Report& report, bool by_owner,
                     const EntryFilter& due) {
  const host::StopSignalsDeferred deferred;
  std::set<std::string> locked;
  std::vector<std::tuple<std::int64_t, std::size_t, Journal*>> order;
  for (Journal* journal : journals) {
    locked.insert(journal->name_);
    for (std::size_t i = by_owner ? journal->inherited_ : 0; i < journal->entries_.size(); ++i) {
      if (due && !due(journal->entries_[i])) continue;
      order.emplace_back(journal->entries_[i].time, i, journal);
    }
  }
  std::ranges::sort(order, std::greater());
  std::optional<std::map<std::string, std::int64_t>> taken;
  for (const auto& step : order) {
    Journal& journal = *std::get<Journal*>(step);
    const auto entry = journal.entries_.begin() + static_cast<long>(std::get<1>(step));
    const auto mark = [&] {
      entry->half_undone = true;
      journal.save();
    };
    // The hand-back will bring this setting back with the rest, so it has to be undone after that.
    const std::string interface = by_owner || due ? "" : interface_of(*entry);
    if (!interface.empty() && !taken) taken = list_taken_interfaces(journal.files_);
    if (!interface.empty() && taken->contains(interface) && taken->at(interface) > entry->time) {
      mark();
      report.restored.push_back(describe(std::get<Setting>(entry->change)) +
                                ", from the hand-back on");
      continue;
    }
    if (!try_to_revert(entry->change,
                       {journal.files_, report, by_owner, locked, entry->half_undone, mark})) {
      continue;
    }
    if (!std::holds_alternative<Setting>(entry->change)) taken.reset();
    journal.entries_.erase(entry);
    journal.save();
    if (journal.entries_.empty()) report.finished.insert(journal.name_);
  }
}

void Journal::undo_abandoned(Report& report, const NameFilter& wanted,
                             const host::SystemFiles& files) {
  undo_abandoned(report, wanted, {}, files);
}

void Journal::undo_put_off(Report& report, const std::string& interface) {
  Report own;  // what else is wrong with those journals is not the hand-back's concern
  const auto is_due = [&](const Entry& each) {
    return each.half_undone && interface_of(each) == interface;
  };
  const auto has_any = [&](const std::string& name) {
    return is_settings_journal(name) && std::ranges::any_of(peek(name, {}), is_due);
  };
  undo_abandoned(own, has_any, is_due, {});
  append(report.restored, own.restored);
}

void Journal::undo_abandoned(Report& report, const NameFilter& wanted, const EntryFilter& due,
                             const host::SystemFiles& files) {
  const std::string folder = runtime_folder(files), roots = "/run/usbeth";
  const auto holds_settings = [&](const std::string& name) {
    return is_settings_journal(name) && wanted(name) &&
           files.exists(fmt::format("{}/journal/{}{}", roots, name, extension));
  };
  if (folder != roots && std::ranges::any_of(list_journals(roots, files), holds_settings)) {
    report.failed.emplace_back("root has changed system settings; run as root to restore them");
  }
  if (folder.empty()) return;

  std::list<Journal> journals;
  std::vector<Journal*> abandoned;
  for (const auto& name : list_journals(folder, files)) {
    if (!wanted(name)) continue;
    Journal& journal = journals.emplace_back(name, Mode::required, files);
    if (journal.busy()) {
      report.running.insert(describe_journal(name));
    } else if (!journal.lock_) {
      report.failed.push_back("cannot open the journal in " + journal.lock_error_);
    } else if (journal.unreadable_) {
      report.failed.push_back(journal.why_unreadable());
    } else {
      abandoned.push_back(&journal);
    }
  }
  replay(abandoned, report, false, due);
  // Those that failed stay in their files, and are not for the destructors to try again.
  for (Journal& journal : journals) journal.keep();
}

}  // namespace usbeth::undo
