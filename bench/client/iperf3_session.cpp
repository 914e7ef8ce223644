// On the control connection the server announces each state with one byte. A JSON text follows its
// length, of four bytes in network order.
#include "client/iperf3_session.hpp"

#include <arpa/inet.h>
#include <fmt/core.h>
#include <netinet/tcp.h>
#include <sys/socket.h>

#include <array>
#include <bit>
#include <cmath>
#include <cstring>
#include <nlohmann/json.hpp>
#include <random>

#include "usbeth/error.hpp"

namespace usbeth::client {
namespace {

using nlohmann::json;

constexpr signed char access_denied = -1;
constexpr signed char test_start = 1;
constexpr signed char test_running = 2;
constexpr signed char test_end = 4;
constexpr signed char param_exchange = 9;
constexpr signed char create_streams = 10;
constexpr signed char results_exchange = 13;
constexpr signed char display_results = 14;
constexpr signed char iperf_done = 16;

constexpr double control_timeout = 10;
constexpr double greeting_timeout = 2;
constexpr std::size_t longest_results = 1 << 20;

void send_state(const Fd& control, signed char state) {
  send_all(control, std::string(1, static_cast<char>(state)));
}

void send_json(const Fd& control, const json& object) {
  const std::string text = object.dump();
  const auto length =
      std::bit_cast<std::array<char, 4>>(htonl(static_cast<std::uint32_t>(text.size())));
  send_all(control, std::string(length.data(), length.size()) + text);
}

json receive_json(const Fd& control) {
  std::uint32_t length = 0;
  std::memcpy(&length, receive_exactly(control, sizeof length).data(), sizeof length);
  if (ntohl(length) > longest_results) throw Error("iperf3's server sent too long a result");
  return json::parse(receive_exactly(control, ntohl(length)));
}

// 36 characters and a zero.
std::string make_cookie() { return fmt::format("usbeth{:030}{}", std::random_device()(), '\0'); }

}  // namespace

Iperf3Session::Iperf3Session(const Peer& peer, const Datagrams& datagrams, double seconds)
    : payload_bytes_(datagrams.payload_bytes),
      control_(connect_to(peer, SOCK_STREAM, control_timeout)) {
  const int on = 1;
  ::setsockopt(control_.get(), IPPROTO_TCP, TCP_NODELAY, &on, sizeof on);
  send_all(control_, make_cookie());
  expect(param_exchange);
  json parameters{{"udp", true},
                  {"omit", 0},
                  {"time", std::lround(seconds + control_timeout)},
                  {"parallel", 1},
                  {"len", datagrams.payload_bytes},
                  {"bandwidth", std::llround(datagrams.bits_per_second)},
                  {"pacing_timer", 1000}};
  // The server asks only whether the key is there.
  if (!datagrams.sends) parameters["reverse"] = true;
  send_json(control_, parameters);
  expect(create_streams);
  // The server learns our port from any datagram, and answers it.
  stream_ = connect_to(peer, SOCK_DGRAM, greeting_timeout);
  send_all(stream_, "9876");
  receive_exactly(stream_, 4);
  expect(test_start);
  expect(test_running);
}

void Iperf3Session::expect(signed char state) const {
  const auto told = static_cast<signed char>(receive_exactly(control_, 1).front());
  if (told == access_denied) throw Error("iperf3's server is busy with another test");
  if (told != state) throw Error("iperf3's server ended the test; its own output says why");
}

void Iperf3Session::end() {
  send_state(control_, test_end);
  expect(results_exchange);
}

DatagramCount Iperf3Session::exchange_results() {
  // The server only prints ours, but it insists on these keys.
  send_json(control_, R"({"cpu_util_total": 0, "cpu_util_user": 0, "cpu_util_system": 0,
      "sender_has_retransmits": 0, "streams": [{"id": 1, "bytes": 0, "retransmits": -1,
      "jitter": 0, "errors": 0, "packets": 0}]})"_json);
  DatagramCount count;
  try {
    const json stream = receive_json(control_).at("streams").at(0);
    count = {stream.at("bytes").get<std::uint64_t>() / payload_bytes_, stream.at("packets")};
  } catch (const json::exception&) {
    throw Error("iperf3's server sent a result that makes no sense");
  }
  expect(display_results);
  send_state(control_, iperf_done);
  return count;
}

}  // namespace usbeth::client
