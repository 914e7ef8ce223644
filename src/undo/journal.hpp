// The journal of changes to the machine. Whoever changes anything records it here first, and every
// ending undoes the entries, newest first.
//
// A journal is a file in /run/usbeth/journal (for other users than root, in $XDG_RUNTIME_DIR). Its
// owner holds a lock, which the kernel drops however the owner ends: a journal that can be locked
// is abandoned, and is left to `usbeth restore`. An entry is removed only once it is undone, and
// undoing it twice does no harm, so a replay can be killed and run again.
#pragma once

#include <functional>
#include <set>
#include <span>
#include <string>

#include "base/strings.hpp"
#include "undo/changes.hpp"
#include "usbeth/fd.hpp"

namespace usbeth::undo {

// What a replay did, in words for the user.
struct Report {
  Strings restored;
  Strings failed;
  std::set<std::string> running;   // left alone, as a living process has them
  std::set<std::string> finished;  // the names of the journals that are now empty
};

// Names for journals. Only a port's is shared between network namespaces.
std::string port_journal(std::string_view port);
std::string tap_journal(std::string_view tap);
std::string sockets_journal(std::string_view port);
std::string settings_journal(std::string_view owner);
// One that no other journal has.
std::string unique_journal(std::string_view owner);
bool is_port_journal(std::string_view name);
bool is_tap_journal(std::string_view name);
bool is_sockets_journal(std::string_view name);
bool is_settings_journal(std::string_view name);
// Such as "the adapter on port 2-1".
std::string describe_journal(std::string_view name);

using NameFilter = std::function<bool(const std::string&)>;

class Journal {
 public:
  enum class Mode {
    required,     // record() throws if it cannot save
    best_effort,  // it warns, and the entries last only as long as the process
    dry_run,      // nothing is saved, and change() changes nothing
  };

  explicit Journal(std::string name, Mode mode = Mode::required, host::SystemFiles files = {});
  Journal(const Journal&) = delete;
  Journal& operator=(const Journal&) = delete;
  ~Journal() { undo(); }  // NOLINT(bugprone-exception-escape): no variant here is ever valueless

  const host::SystemFiles& files() const { return files_; }
  bool dry_run() const { return mode_ == Mode::dry_run; }
  // From now on as Mode::required. Throws Error at once if there is no place for the file.
  void require();
  // How often record() was called.
  std::size_t changes() const { return changes_; }

  // Takes the lock and reads the file, unless a living process has it. Never waits.
  bool busy();
  // Throws Error if another version of usbeth left the file, as only that can undo it.
  void refuse_other_version();
  // Otherwise this renames the file to *.old if an earlier owner left anything in it, and says
  // whether it did.
  bool set_aside();

  // Call it before the change, and make none if it throws Error. Of one setting only the first
  // value is kept.
  void record(Change change);
  // Puts it in the place of the change of its kind that this object recorded.
  void amend(Change change);
  // Undoes what this object recorded, and gives up the lock. What fails is logged and stays in the
  // file. Returns whether all went well.
  bool undo();
  // Gives up the lock, and leaves the changes in place until `usbeth restore`.
  void keep();

  // Undoes those of this user's journals that are abandoned and belong to this network namespace.
  static void undo_abandoned(Report& report, const NameFilter& wanted,
                             const host::SystemFiles& files = {});
  // Finishes what undo_abandoned() had to put off while a running usbeth had that interface.
  static void undo_put_off(Report& report, const std::string& interface);

 private:
  using EntryFilter = std::function<bool(const Entry&)>;
  static void undo_abandoned(Report& report, const NameFilter& wanted, const EntryFilter& due,
                             const host::SystemFiles& files);
  static void replay(std::span<Journal* const> journals, Report& report, bool by_owner,
                     const EntryFilter& due = {});
  std::string path(std::string_view suffix = "") const;
  std::string why_unreadable() const;
  bool save();

  std::string name_;
  Mode mode_;
  host::SystemFiles files_;
  Fd lock_;
  std::string lock_error_;
  std::vector<Entry> entries_;
  std::size_t inherited_ = 0;  // how many of the first entries an earlier owner left
  std::size_t changes_ = 0;
  bool unreadable_ = false;  // damaged, or from another version
  std::string other_version_;
};

// Records the present value, writes the new one and reads it back. Does nothing if the machine has
// it already. Throws Error with the reason.
void change(Journal& journal, const Setting& wanted);
// Only records the present value, of a setting that something else will reset. One that does not
// exist is left out.
void remember(Journal& journal, const Setting& setting);
// Such as "tx-tcp-segmentation of eth0".
std::string describe(const Setting& setting);
// The interface that it is a setting of, if any.
std::string interface_of(const Setting& setting);

// Records the state of the TAP with that name, if there is one. Call it before attaching.
void remember_tap(Journal& journal, std::string_view name);

// Once NetworkManager has cleared the interface. Returns a line for each failure.
Strings add_again(const ManualAddresses& manual);

// Gives the adapter, which is `now`, the configuration, the driver and the settings of `wanted`.
// Record the way back first. Throws Error if no interface comes; lesser failures are in the report.
void hand_to_driver(const TakenAdapter& wanted, const usb::Device& now, Report& report);

// Gives an adapter that has no driver to the kernel, with no network settings.
void rescue_adapter(const usb::Device& device, Report& report);

}  // namespace usbeth::undo
