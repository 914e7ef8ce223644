#include <algorithm>

#include "net/headers.hpp"
#include "selftest/mirror.hpp"
#include "selftest/partner.hpp"

namespace usbeth::selftest {
namespace {

using namespace std::chrono_literals;

// A chip that segments may number IPv4 packets as it likes, so that header is only verified.
bool is_as_expected(const Frame& got, const Frame& expected) {
  const std::size_t from = net::find_layout(expected).transport;
  return got.size() == expected.size() && has_right_checksums(got) &&
         std::ranges::equal(Bytes(got).subspan(from), Bytes(expected).subspan(from));
}

class MirrorPartner final : public Partner {
 public:
  explicit MirrorPartner(TestNic& nic) : nic_(nic), addresses_{nic.address(), broadcast} {}

  bool find() override {
    nic_.send(as_packets({message(addresses_, hello)}));
    return nic_.wait(250ms, [this] {
      for (const Received& each : nic_.received()) {
        if (is_message(each.bytes, hello)) std::copy_n(&each.bytes[6], 6, addresses_.far.begin());
      }
      return addresses_.far != broadcast;
    });
  }

  void dismiss() override {
    nic_.send(as_packets({message(addresses_, goodbye)}));
    nic_.wait(50ms, [] { return false; });
  }

  Frame echo_frame(std::size_t length) override {
    return ethernet_frame(addresses_, mirror_ethertype, length);
  }

  std::optional<bool> receives(const Sample& sample) override {
    const Packet packet = next_packet(sample);
    const std::vector<Frame> expected = finished(packet);
    const std::vector<Received> got = exchange({packet});
    return std::ranges::equal(got, expected, is_as_expected, &Received::bytes);
  }

  std::vector<Received> good_and_bad(const std::vector<Sample>& samples) override {
    std::vector<Frame> frames;
    for (const Sample& sample : samples) {
      for (const bool bad : {false, true}) {
        Packet packet = next_packet(sample);
        if (bad) packet.back() = 0x80;
        frames.push_back(finished(packet).front());
      }
    }
    return exchange(as_packets(frames));
  }

 private:
  // Each in a flow of its own, so that nothing on the way merges two.
  Packet next_packet(const Sample& sample) {
    return offloaded(addresses_, sample, {.own_port = ++port_, .far_port = 9});
  }

  // The IP frames that come back. An echo frame marks their end, once they have had time to leave.
  std::vector<Received> exchange(std::vector<Packet> packets) {
    nic_.send(std::move(packets));
    nic_.wait(100ms, [] { return false; });
    std::vector<Received> got = nic_.received();
    nic_.send(as_packets({echo_frame(shortest_frame)}));
    const auto is_marker = [](const Received& each) {
      return load_be16(each.bytes, ethertype_at) == mirror_ethertype;
    };
    nic_.wait(answer_timeout, [&] { return std::ranges::any_of(nic_.received(), is_marker); });
    got.insert(got.end(), nic_.received().begin(), nic_.received().end());
    std::erase_if(got, [this](const Received& each) {
      return net::find_layout(each.bytes).network == 0 ||
             !std::equal(addresses_.far.begin(), addresses_.far.end(), &each.bytes[6]);
    });
    return got;
  }

  TestNic& nic_;
  Addresses addresses_;
  std::uint16_t port_ = 49152;
};

}  // namespace

std::unique_ptr<Partner> make_mirror_partner(TestNic& nic) {
  return std::make_unique<MirrorPartner>(nic);
}

}  // namespace usbeth::selftest
