// "Frames" are wire frames, and "bytes" their lengths without the FCS.
#pragma once

#include <cstdint>
#include <string_view>
#include <utility>
#include <vector>

#include "engine/probes.hpp"
#include "net/send_queue.hpp"
#include "usbeth/port.hpp"

namespace usbeth::engine {

struct RxCounters {
  std::uint64_t urbs = 0;
  std::uint64_t frames = 0;
  std::uint64_t bytes = 0;
  std::uint64_t malformed_urbs = 0;
  std::uint64_t bad_frame = 0;  // dropped, and not included in `frames`
};

struct TxCounters {
  std::uint64_t packets = 0;  // taken from the stack, before segmentation
  // What the adapter accepted.
  std::uint64_t urbs = 0;
  std::uint64_t records = 0;
  std::uint64_t frames = 0;
  std::uint64_t bytes = 0;
  // Frames that were dropped.
  std::uint64_t link_down = 0;
  std::uint64_t usb_error = 0;
};

struct Counters {
  RxCounters rx;
  TxCounters tx;
  PortCounters port;
  net::SendQueue::Losses queue;
  std::uint64_t queued_frames = 0;
  std::uint64_t queued_bytes = 0;
  std::uint64_t link_changes = 0;
  std::uint64_t link_losses = 0;        // other than those of a recovery
  std::uint64_t report_overflows = 0;   // on the endpoint that reports the link
  std::uint64_t receiver_restarts = 0;  // on a mere suspicion, with carrier kept
  std::uint64_t stalls = 0;
  std::uint64_t protocol_errors = 0;
  std::uint64_t babbles = 0;
  std::uint64_t recoveries = 0;
  std::optional<ChipCounters> chip;  // if it keeps any
  Probes probes;
};

// Every counter under its key in `usbeth stats --json`, such as "rx.drops.tap_down".
std::vector<std::pair<std::string_view, std::uint64_t>> named(const Counters& counters);

}  // namespace usbeth::engine
