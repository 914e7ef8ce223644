// The adapter to drive: a real one taken from the kernel, or an emulated one.
#pragma once

#include <memory>
#include <optional>

#include "emu/in_process_adapter.hpp"
#include "service/service.hpp"
#include "takeover/takeover.hpp"

namespace usbeth::service {

class DrivenAdapter {
 public:
  // Changes nothing on a real adapter. Refuses a chip that usbeth cannot drive. Fills in the
  // TAP's name.
  DrivenAdapter(Config& config, EventLoop& loop);

  const ChipFamily& family() const { return *family_; }
  const ChipIdentity& identity() const { return identity_; }
  AdapterSource& source();
  // For changes to its TAP, which are undone before the adapter is given back.
  undo::Journal& tap_journal() { return *tap_journal_; }

  // One of these two is null.
  takeover::Takeover* takeover() { return takeover_ ? &*takeover_ : nullptr; }
  const takeover::Takeover* takeover() const { return takeover_ ? &*takeover_ : nullptr; }
  emu::InProcessAdapter* emulator() { return emulator_ ? &*emulator_ : nullptr; }
  const emu::InProcessAdapter* emulator() const { return emulator_ ? &*emulator_ : nullptr; }

 private:
  std::optional<takeover::Takeover> takeover_;
  std::optional<emu::InProcessAdapter> emulator_;
  std::unique_ptr<undo::Journal> tap_journal_;
  const ChipFamily* family_ = nullptr;
  ChipIdentity identity_;
};

}  // namespace usbeth::service
