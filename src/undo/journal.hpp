// What settings were before usbeth changed them, kept under /run/usbeth/journal so that the
// changes can be undone even if the process is killed.
#pragma once

#include <string>
#include <vector>

#include "undo/setting.hpp"
#include "usbeth/fd.hpp"

namespace usbeth::undo {

struct UndoReport {
  std::vector<std::string> restored;  // each in words
  std::vector<std::string> failed;
};

class Journal {
 public:
  // In a dry run it saves nothing, and its users change nothing.
  explicit Journal(host::SystemFiles files = {}, bool dry_run = false)
      : files_(std::move(files)), dry_run_(dry_run) {}
  Journal(const Journal&) = delete;
  Journal& operator=(const Journal&) = delete;
  // Undoes, and logs what it could not.
  ~Journal();

  const host::SystemFiles& files() const { return files_; }
  bool dry_run() const { return dry_run_; }
  std::size_t size() const { return entries_.size(); }

  // Call it before the change. Throws Error if it cannot be saved; then make no change.
  void record(const Setting& before);
  // Newest first. What fails stays on disk for undo_abandoned_journals.
  UndoReport undo();
  // Lets the changes outlive this object, until undo_abandoned_journals.
  void abandon();

 private:
  void create_file();

  host::SystemFiles files_;
  bool dry_run_;
  std::vector<Setting> entries_;
  std::string path_;
  Fd file_;
};

// A line that was cut short is left out: its change was never made.
std::vector<Setting> parse_journal(const std::string& text);

// Undoes the journals of this network namespace that have no living owner, newest first.
UndoReport undo_abandoned_journals(const host::SystemFiles& files = {});

}  // namespace usbeth::undo
