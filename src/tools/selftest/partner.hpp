// The far end of a selftest. Its answers show what it received.
#pragma once

#include <chrono>
#include <memory>
#include <optional>

#include "selftest/test_nic.hpp"

namespace usbeth::selftest {

// For an answer. Only a failing test waits this long.
inline constexpr std::chrono::seconds answer_timeout{2};

class Partner {
 public:
  virtual ~Partner() = default;

  // One short try. Nothing else works until it has succeeded.
  virtual bool find() = 0;
  // Tells a mirror that the test is over.
  virtual void dismiss() {}

  // A frame that it answers with one of the same length, and the same bytes from `body_at` on.
  virtual Frame echo_frame(std::size_t length) = 0;
  // Whether it gets the frames that the chip should make of the sample; empty if it cannot tell.
  virtual std::optional<bool> receives(const Sample& sample) = 0;
  // Has it send us each sample twice, once with a wrong checksum. Empty if it cannot.
  virtual std::vector<Received> good_and_bad(const std::vector<Sample>& samples) = 0;
};

// Any port on the same network that runs mirror.hpp's program.
std::unique_ptr<Partner> make_mirror_partner(TestNic& nic);
// An ordinary host on the same network, which answers ping and listens on a TCP port.
std::unique_ptr<Partner> make_host_partner(TestNic& nic, Ipv4 own, Ipv4 far, std::uint16_t port);

}  // namespace usbeth::selftest
