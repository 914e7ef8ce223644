// The far end of a selftest: a port that sends each frame back as it came.
//
// A tester broadcasts `hello`. The mirror answers from a made-up address, so that its machine's
// stack takes no part, and from then on hears that tester on that interface alone. It gathers
// frames until no more arrive, which lets a burst return as a burst. In a frame that ends with a
// byte of 0x80 or more, it flips that byte's lowest bit. An IP packet with a wrong checksum is not
// sent back.
#pragma once

#include <string>
#include <string_view>

#include "selftest/frames.hpp"

namespace usbeth::selftest {

inline constexpr std::uint16_t mirror_ethertype = 0x88b5;  // for local experiments
inline constexpr std::string_view hello = "usbeth selftest 1?", goodbye = "usbeth selftest 1.";
// What the mirror prints once it listens.
inline constexpr std::string_view mirror_ready = "waiting for a selftest";

Frame message(const Addresses& addresses, std::string_view text);
bool is_message(Bytes frame, std::string_view text);

// Serves one selftest on that interface, or on any if it is empty. Changes no setting. Throws Error
// if none has ended within ten minutes.
void run_mirror(const std::string& interface);

}  // namespace usbeth::selftest
