// A host's stack echoes pings, and acknowledges only TCP with right checksums. Samples are sent
// after a gap of one byte in the sequence, so that it reports them by SACK and its server never has
// to read them.
#include <algorithm>
#include <random>

#include "net/headers.hpp"
#include "selftest/partner.hpp"

namespace usbeth::selftest {
namespace {

using namespace std::chrono_literals;

constexpr std::uint8_t tcp_ack = 0x10, sack_permitted = 4, sack = 5;

class HostPartner final : public Partner {
 public:
  HostPartner(TestNic& nic, Ipv4 own, Ipv4 far, std::uint16_t port)
      : nic_(nic), addresses_{nic.address(), broadcast, own, far}, header_{.far_port = port} {}

  // Our ARP request also puts us in its cache, as we do not answer its requests.
  bool find() override {
    announce();
    return nic_.wait(250ms, [this] {
      for (const auto& [frame, verified] : nic_.received()) {
        if (frame.size() >= body_at && load_be16(frame, ethertype_at) == net::arp::type &&
            std::equal(addresses_.far_ip.begin(), addresses_.far_ip.end(),
                       &frame[net::arp::sender_ip])) {
          std::copy_n(&frame[net::arp::sender], 6, addresses_.far.begin());
        }
      }
      return addresses_.far != broadcast;
    });
  }

  Frame echo_frame(std::size_t length) override {
    keep_known();
    return echo_request(addresses_, length);
  }

  std::optional<bool> receives(const Sample& sample) override {
    if (sample.ipv6 || sample.udp || !connect(sample.payload)) return std::nullopt;
    ++header_.sequence;
    const Packet packet = offloaded(addresses_, sample, header_);
    const auto is_whole = [&](Bytes answer) {
      const Bytes blocks = find_tcp_option(answer, sack).value_or(Bytes{});
      for (std::size_t at = 0; at + 8 <= blocks.size(); at += 8) {
        if (load_be32(blocks, at + 4) - load_be32(blocks, at) == sample.payload) return true;
      }
      return false;
    };
    std::optional<bool> verdict = ask({packet}, is_whole);
    // The chip is to blame only if the same frames pass without its help.
    if (!*verdict && !ask(as_packets(finished(packet)), is_whole)) verdict.reset();
    --header_.sequence;
    nic_.send(bare_segment(net::tcp::rst));
    return verdict;
  }

  std::vector<Received> good_and_bad(const std::vector<Sample>& /*samples*/) override { return {}; }

 private:
  void announce() {
    nic_.send(as_packets({net::arp_request(addresses_)}));
    announced_at_ = Clock::now();
  }

  void keep_known() {
    if (Clock::now() - announced_at_ > 500ms) announce();
  }

  std::vector<Packet> bare_segment(std::uint8_t flags, std::vector<std::uint8_t> options = {}) {
    TransportHeader header = header_;
    header.flags = flags;
    header.options = std::move(options);
    return as_packets(finished(offloaded(addresses_, {}, header)));
  }

  // Whether a TCP header that satisfies `wanted` comes back.
  bool ask(std::vector<Packet> packets, const std::function<bool(Bytes)>& wanted) {
    keep_known();
    nic_.send(std::move(packets));
    return nic_.wait(answer_timeout, [&] {
      return std::ranges::any_of(nic_.received(), [&](const Received& each) {
        const net::Layout layout = net::find_layout(each.bytes);
        if (layout.payload == 0 || layout.is_udp()) return false;
        const Bytes header = Bytes(each.bytes).first(layout.payload).subspan(layout.transport);
        return load_be16(header, 2) == header_.own_port && wanted(header);
      });
    });
  }

  bool connect(std::size_t window) {
    // iperf3 closes its port for a moment after each client.
    for (int turn = 0; turn < 5; ++turn) {
      header_.own_port = static_cast<std::uint16_t>(49152 + chance_() % 16384);
      header_.sequence = chance_();
      bool usable = false;
      const auto note = [&](Bytes answer) {
        header_.ack = load_be32(answer, net::tcp::sequence) + 1;
        usable = (answer[net::tcp::flags] & net::tcp::syn) != 0 &&
                 load_be16(answer, net::tcp::window) > window &&
                 find_tcp_option(answer, sack_permitted);
        return true;
      };
      const auto syn = bare_segment(net::tcp::syn, {no_operation, no_operation, sack_permitted, 2});
      if (!ask(syn, note)) return false;
      ++header_.sequence;
      nic_.send(bare_segment(usable ? tcp_ack : net::tcp::rst));
      nic_.wait(usable ? 20ms : 200ms, [] { return false; });
      if (usable) return true;
    }
    return false;
  }

  TestNic& nic_;
  Addresses addresses_;
  TransportHeader header_;
  TimePoint announced_at_;
  std::random_device chance_;
};

}  // namespace

std::unique_ptr<Partner> make_host_partner(TestNic& nic, Ipv4 own, Ipv4 far, std::uint16_t port) {
  return std::make_unique<HostPartner>(nic, own, far, port);
}

}  // namespace usbeth::selftest
