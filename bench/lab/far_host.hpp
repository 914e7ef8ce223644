#pragma once

#include <memory>
#include <optional>

#include "emu/far_end.hpp"
#include "lab/board/board.hpp"
#include "lab/options.hpp"
#include "netlink/tap.hpp"
#include "usbeth/fd.hpp"

namespace usbeth::lab {

// The machine at the other end of an adapter's cable: a network namespace without a name, with
// the interface `wire` and two iperf3 servers. It lasts until it and its processes are gone.
class FarHost {
 public:
  // Leaves this process in the new namespace. Needs a Sandbox. Opposite a board, which may be null,
  // it behaves as a PC on a direct cable, and its programs have the board's clock.
  FarHost(const Network& network, const Board* board, bool jumbo);

  // Whether a full wire holds its queue back. If not, only the size of its sockets' buffers does.
  bool has_backpressure() const { return tap_->backpressure(); }

  emu::FarEnd& wire() { return *wire_; }
  // For spawn()'s `keep`.
  int fd() const { return namespace_.get(); }
  // In a child: moves it to this machine, with a /proc and a /sys to match.
  void enter() const;

 private:
  const Board* board_;
  Fd namespace_;
  std::optional<netlink::Tap> tap_;
  std::unique_ptr<emu::FarEnd> wire_;
};

}  // namespace usbeth::lab
