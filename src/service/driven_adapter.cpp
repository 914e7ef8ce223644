#include "service/driven_adapter.hpp"

#include <fmt/core.h>

#include "drivers/families.hpp"

namespace usbeth::service {

DrivenAdapter::DrivenAdapter(Config& config, EventLoop& loop) {
  if (!config.emulation)
    config.tap = takeover_.emplace(drivers::families(), config.request).tap_name();
  tap_journal_ = std::make_unique<undo::Journal>(undo::tap_journal(config.tap),
                                                 undo::Journal::Mode::best_effort);
  if (takeover_) {
    family_ = &takeover_->family();
    identity_ = takeover_->identity();
    return;
  }
  emulator_.emplace(config.emulation->options, config.emulation->wire);
  const UsbId id = emulator_->info().id;
  family_ = family_listing(id, drivers::families());
  if (family_ == nullptr)
    throw Error(fmt::format("usbeth has no driver for {}", format_usb_id(id)));
  identity_ = family_->identify(*emulator_->open(loop));
  family_ = family_named(identity_.family, drivers::families(), family_);
  if (!identity_.supported) {
    throw Error(
        fmt::format("usbeth cannot drive the emulated {} (version {}); try another --variant",
                    identity_.name, identity_.version));
  }
}

AdapterSource& DrivenAdapter::source() {
  if (takeover_) return takeover_->source();
  return *emulator_;
}

}  // namespace usbeth::service
