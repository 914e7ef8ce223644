#pragma once

#include <string>

#include "usbeth/error.hpp"
#include "usbeth/transport.hpp"

namespace usbeth::datapath {

// From the mildest to the strongest.
enum class Remedy { clear_halt, restart_mac, reset_device, reopen };
std::string_view describe(Remedy remedy);

// Traffic has stopped, and a remedy may cure that. Any other Error ends the driver. what() is the
// cause in plain words.
class Fault : public Error {
 public:
  Fault(Remedy remedy, const std::string& cause) : Error(cause), remedy_(remedy) {}
  // A transfer failed while we were doing `activity`, such as "receiving".
  Fault(UsbStatus status, std::string_view activity);
  // A call to the chip or the transport threw this.
  static Fault from(const Error& error);

  // The mildest one that could help.
  Remedy remedy() const { return remedy_; }
  // usbfs is out of memory, which no reset would cure.
  bool out_of_memory() const { return status_ == UsbStatus::no_memory; }

 private:
  Remedy remedy_;
  UsbStatus status_ = UsbStatus::ok;
};

}  // namespace usbeth::datapath
