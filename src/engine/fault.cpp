#include "engine/fault.hpp"

#include <fmt/core.h>

#include "usbeth/log.hpp"

namespace usbeth::engine {
namespace {

Remedy remedy_for(UsbStatus status) {
  switch (status) {
    case UsbStatus::no_device:
      return Remedy::reopen;
    case UsbStatus::timeout:
      return Remedy::reset_device;
    case UsbStatus::babble:
      // The rest of that aggregate would start the next transfer, without a descriptor.
      return Remedy::restart_mac;
    default:
      return Remedy::clear_halt;
  }
}

std::string_view describe(Activity activity) {
  if (activity == Activity::receiving) return "receiving";
  return activity == Activity::sending ? "sending" : "reading the link's state";
}

}  // namespace

Fault::Fault(UsbStatus status, Activity activity)
    : Error(fmt::format("{} while {}", describe(status), describe(activity))),
      remedy_(remedy_for(status)),
      activity_(activity),
      status_(status) {}

// A chip that fails a register request, or is in a state that it should not be in, needs a reset.
Fault Fault::from(const Error& error) {
  if (const auto* fault = dynamic_cast<const Fault*>(&error)) return *fault;
  const auto* usb = dynamic_cast<const UsbError*>(&error);
  if (usb == nullptr) return {Remedy::reset_device, error.what()};
  log::debug(error.what());  // with the numbers of the request
  Fault fault(Remedy::reset_device,
              fmt::format("{} in a register request", describe(usb->status())));
  fault.status_ = usb->status();
  if (fault.out_of_memory() || fault.status_ == UsbStatus::no_device)
    fault.remedy_ = remedy_for(fault.status_);
  return fault;
}

Fault Fault::without_transport(const Error& error) {
  Fault fault(Remedy::reopen, error.what());
  if (const auto* usb = dynamic_cast<const UsbError*>(&error)) fault.status_ = usb->status();
  return fault;
}

std::string_view describe(Remedy remedy) {
  switch (remedy) {
    case Remedy::clear_halt:
      return "clearing the halt";
    case Remedy::restart_mac:
      return "restarting the MAC";
    case Remedy::reset_device:
      return "resetting the adapter";
    case Remedy::reopen:
      break;
  }
  return "waiting for the adapter to return";
}

}  // namespace usbeth::engine
