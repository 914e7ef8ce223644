#pragma once

#include <exception>
#include <string>

#include "usbeth/error.hpp"
#include "usbeth/log.hpp"
#include "usbeth/transport.hpp"

namespace usbeth::engine {

// From the mildest to the strongest.
enum class Remedy { clear_halt, restart_mac, reset_device, reopen };
std::string_view describe(Remedy remedy);

enum class Activity { other, receiving, sending, reading_link };

// Traffic has stopped, and a remedy may cure that. Any other Error ends the driver. what() is the
// cause in plain words.
class Fault : public Error {
 public:
  Fault(Remedy remedy, const std::string& cause, Activity activity = Activity::other)
      : Error(cause), remedy_(remedy), activity_(activity) {}
  // A transfer failed.
  Fault(UsbStatus status, Activity activity);
  // A call to the chip or the transport threw this.
  static Fault from(const Error& error);
  // The same, and it has left no transport to use.
  static Fault without_transport(const Error& error);

  // The mildest one that could help.
  Remedy remedy() const { return remedy_; }
  // What has stopped working.
  Activity activity() const { return activity_; }
  // usbfs is out of memory, which no reset would cure.
  bool out_of_memory() const { return status_ == UsbStatus::no_memory; }
  bool adapter_is_away() const { return status_ == UsbStatus::no_device; }

 private:
  Remedy remedy_;
  Activity activity_;
  UsbStatus status_ = UsbStatus::ok;
};

// For a step whose failure must not stop the ones after it. Returns whether it worked.
template <typename Step>
bool attempt(Step step) {
  try {
    step();
    return true;
  } catch (const std::exception& error) {
    log::debug(error.what());
    return false;
  }
}

}  // namespace usbeth::engine
