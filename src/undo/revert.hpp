// How each kind of change is undone. Private to this folder.
#pragma once

#include "undo/journal.hpp"
#include "usbeth/error.hpp"

namespace usbeth::undo {

// The file, interface or thread is not there.
class Missing : public Error {
 public:
  using Error::Error;
};

struct Replay {
  const host::SystemFiles& files;
  Report& report;
  bool by_owner;  // by the process that made the change, and not after its death
  const std::set<std::string>& locked;  // the names of the journals in this replay
  bool half_undone;
  std::function<void()> mark_half_undone;
};

// The interfaces that takeovers have saved and not yet given back, each with the time of that.
std::map<std::string, std::int64_t> list_taken_interfaces(const host::SystemFiles& files);

// Each must be safe to call before the change was made, and again after being killed at any point.
// Throwing Error keeps the entry for another try; a line in `report.failed` does not.
void revert(const Setting& before, Replay& replay);
void revert(const TakenAdapter& taken, Replay& replay);
void revert(const ManualAddresses& manual, Replay& replay);
void revert(const LoweredLink& lowered, Replay& replay);
void revert(const AttachedTap& tap, Replay& replay);
void revert(const ConfiguredTap& tap, Replay& replay);
void revert(const TemporaryProfile& profile, Replay& replay);
void revert(const TemporaryNetwork& network, Replay& replay);
void revert(const ParkedPrograms& parked, Replay& replay);
void revert(const ChildDriver& child, Replay& replay);
void revert(const TraceInstance& instance, Replay& replay);

}  // namespace usbeth::undo
