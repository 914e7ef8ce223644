// The frames that a selftest sends, and looking into those that come back.
#pragma once

#include <optional>
#include <string>

#include "net/frame_builder.hpp"

namespace usbeth::selftest {

using net::Addresses, net::Frame, net::Ipv4, net::Packet, net::Sample, net::TransportHeader;
using net::as_packets, net::echo_request, net::ethernet_frame, net::finished, net::offloaded;
using net::body_at, net::broadcast, net::ethertype_at, net::longest_frame, net::shortest_frame;

bool has_right_checksums(Bytes frame);

inline constexpr std::uint8_t no_operation = 1;
// What follows the option's kind and length.
std::optional<Bytes> find_tcp_option(Bytes header, std::uint8_t kind);

}  // namespace usbeth::selftest
