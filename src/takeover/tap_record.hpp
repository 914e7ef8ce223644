// A persistent TAP outlives a driver that is killed, with all that the driver did to it.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "takeover/record.hpp"
#include "takeover/snapshot.hpp"

namespace usbeth::takeover {

// Starts the names of the TAP records of this network namespace.
std::string tap_record_prefix();

// Does what the driver would have done on exit. Returns a line for each failure, and throws Error
// if it can do nothing for now.
std::vector<std::string> restore_tap(const TapSnapshot& snapshot);

// While it lives, there is a record of the TAP as it is now, if a TAP has that name. It must
// outlive both the netlink::Tap and the hand-back.
class TapRecord {
 public:
  // `adopted` is what the TAP will be given, if anything.
  TapRecord(std::string_view name, const std::optional<netlink::NetworkState>& adopted);
  ~TapRecord();
  TapRecord(const TapRecord&) = delete;
  TapRecord& operator=(const TapRecord&) = delete;

 private:
  std::optional<Record> record_;
};

}  // namespace usbeth::takeover
