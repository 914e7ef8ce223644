// The TAP's NAPI thread, in which the kernel can run its network stack beside the engine.
//
// With it, a write to the TAP only queues the packet, and the kernel's GRO merges what waits: TCP
// in tunnels too, and UDP for sockets that ask. Waking it costs a lone packet more than it saves,
// so it is on only while the engine asks for it. Either way packets pass one queue, and keep their
// order.
#pragma once

#include <optional>
#include <vector>

#include "netlink/tap.hpp"
#include "service/placement.hpp"
#include "usbeth/fd.hpp"

namespace usbeth::service {

// Whether a TAP should be made with NAPI. Ask before place_thread().
bool can_use_napi_thread(const Placement& placement);

class NapiThread {
 public:
  // Makes the thread and places it, which takes CAP_SYS_NICE. On a TAP without NAPI it does
  // nothing.
  NapiThread(netlink::Tap& tap, const std::vector<unsigned>& cores, const Placement& placement);

  std::optional<pid_t> id() const { return id_; }
  void set_wanted(bool wanted);
  bool is_on() const { return on_; }

 private:
  std::optional<pid_t> start(const netlink::Link& link);
  bool switch_to(bool on);

  netlink::Tap& tap_;
  // An open file follows the TAP through a rename, and into another network namespace.
  Fd threaded_;
  std::optional<pid_t> id_;
  bool switchable_ = false;
  bool on_ = false;
};

}  // namespace usbeth::service
