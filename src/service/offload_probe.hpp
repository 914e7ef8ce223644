// Finds out whether an offload works, from a gateway that knows nothing of usbeth. The same
// question goes out with the offload and without, in turn. Only a gateway that answers the one and
// never the other proves a fault.
//
// For aggregation the question is an ARP probe at the end of a transfer. For the others it is TCP,
// which a host answers with a reset only if its checksum is right.
#pragma once

#include <array>
#include <optional>
#include <vector>

#include "net/frame_builder.hpp"
#include "service/offload_switches.hpp"

namespace usbeth::service {

// The way to a host, as its answer to the kernel's ARP request or neighbour solicitation shows it.
struct Path {
  net::Addresses addresses;
  bool ipv6 = false;
  std::vector<std::uint8_t> vlan_tags;
};

// Nothing unless the frame is such an answer from that IP address.
std::optional<Path> path_in(Bytes frame, Bytes ip);

class OffloadProbe {
 public:
  enum class Verdict { open, works, faulty, unanswered };

  // It uses a TCP port for each question, from `first_port` on.
  OffloadProbe(Offload offload, Path path, std::uint16_t first_port)
      : offload_(offload), path_(std::move(path)), first_port_(first_port) {}

  Offload offload() const { return offload_; }
  // To be sent together, and some 200 ms after the last.
  std::vector<net::Packet> next_question();
  void hear(Bytes frame);
  // Ask before each question.
  Verdict verdict() const;

 private:
  static constexpr unsigned most_questions = 12;

  bool asks_by_arp() const { return offload_ == Offload::aggregation && !path_.ipv6; }
  unsigned count_answered(bool plain) const;
  net::Packet tcp_question(std::uint16_t far_port) const;

  Offload offload_;
  Path path_;
  std::uint16_t first_port_;
  unsigned asked_ = 0;  // the even ones with the offload
  std::array<unsigned, most_questions> answers_{};
};

}  // namespace usbeth::service
