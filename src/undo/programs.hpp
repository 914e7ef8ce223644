// Keeps programs' sockets and masqueraded connections while an adapter goes straight from one of
// the kernel's drivers to another. Private to this folder.
#pragma once

#include "undo/journal.hpp"

namespace usbeth::undo {

class ProgramCarrier {
 public:
  // Parks the sockets, and takes the adapter from its driver. `name` is the next interface's.
  ProgramCarrier(const usb::Device& device, const std::string& name, Report& report);
  // Sockets that are still parked stay in the port's sockets journal, for its next replay.
  ~ProgramCarrier() { journal_.keep(); }

  // Once the next interface has its settings.
  void mend(Report& report);

 private:
  Journal journal_;
  netlink::ProgramTies ties_;
};

}  // namespace usbeth::undo
