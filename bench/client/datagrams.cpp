#include "client/datagrams.hpp"

#include <arpa/inet.h>
#include <netinet/udp.h>
#include <sys/socket.h>

#include <algorithm>
#include <cerrno>
#include <cstring>
#include <vector>

#include "host/process.hpp"
#include "usbeth/error.hpp"

namespace usbeth::client {
namespace {

constexpr std::size_t most_in_a_call = 32;
constexpr std::size_t largest_datagram = 65507;
constexpr int receive_buffer_bytes = 2 << 20;
constexpr double stop_poll_seconds = 0.05;

// Buffers of one size, back to back, and a message for each.
struct Batch {
  Batch(std::size_t count, std::size_t size) : bytes(count * size), parts(count), messages(count) {
    for (std::size_t i = 0; i < count; ++i) {
      parts[i] = {&bytes[i * size], size};
      messages[i].msg_hdr = {.msg_iov = &parts[i], .msg_iovlen = 1};
    }
  }

  unsigned count() const { return static_cast<unsigned>(messages.size()); }

  std::vector<char> bytes;
  std::vector<iovec> parts;
  std::vector<mmsghdr> messages;
};

void set_option(const Fd& socket, int level, int name, int value, const char* what) {
  if (::setsockopt(socket.get(), level, name, &value, sizeof value) != 0) {
    throw_errno(std::string("cannot set ") + what);
  }
}

// A full queue is no failure, and the server closes its socket before the flow is stopped.
void require_passing_error() {
  if (errno != EAGAIN && errno != ENOBUFS && errno != EINTR && errno != ECONNREFUSED) {
    throw_errno("the UDP flow failed");
  }
}

}  // namespace

DatagramFlow::DatagramFlow(const Peer& peer, const Datagrams& datagrams, double seconds,
                           std::optional<unsigned> cpu)
    : datagrams_(datagrams), session_(peer, datagrams, seconds), began_(host::now()) {
  set_timeout(session_.stream(), stop_poll_seconds);
  worker_.emplace(
      cpu, [this](const std::stop_token& stop) { datagrams_.sends ? send(stop) : receive(stop); });
}

void DatagramFlow::send(const std::stop_token& stop) {
  using Seconds = std::chrono::duration<double>;
  const Fd& socket = session_.stream();
  const std::size_t size = datagrams_.payload_bytes;
  const std::size_t count = std::min(most_in_a_call, largest_datagram / size);
  const std::size_t per_message = datagrams_.offload ? count : 1;
  Batch batch(count / per_message, size * per_message);
  if (datagrams_.offload) {
    set_option(socket, SOL_UDP, UDP_SEGMENT, static_cast<int>(size), "UDP_SEGMENT");
  }
  const auto start = std::chrono::steady_clock::now();
  for (std::uint64_t sent = 0; !stop.stop_requested();) {
    if (datagrams_.bits_per_second > 0) {
      const auto due =
          start + Seconds(static_cast<double>(sent * size * 8) / datagrams_.bits_per_second);
      std::this_thread::sleep_until(due);
    }
    for (std::size_t i = 0; i < count; ++i) {
      const std::uint32_t number = htonl(static_cast<std::uint32_t>(sent + i + 1));
      std::memcpy(&batch.bytes[i * size + datagram_number_at], &number, sizeof number);
    }
    const int messages = ::sendmmsg(socket.get(), batch.messages.data(), batch.count(), 0);
    if (messages < 0) require_passing_error();
    sent += static_cast<std::size_t>(std::max(messages, 0)) * per_message;
  }
}

void DatagramFlow::receive(const std::stop_token& stop) {
  const Fd& socket = session_.stream();
  const std::size_t size = datagrams_.payload_bytes;
  const std::size_t room = datagrams_.offload ? largest_datagram : size;
  Batch batch(most_in_a_call, room);
  // Only root may go past the system's limit.
  ::setsockopt(socket.get(), SOL_SOCKET, SO_RCVBUFFORCE, &receive_buffer_bytes, sizeof(int));
  if (datagrams_.offload) set_option(socket, SOL_UDP, UDP_GRO, 1, "UDP_GRO");
  while (!stop.stop_requested()) {
    const int messages =
        ::recvmmsg(socket.get(), batch.messages.data(), batch.count(), MSG_WAITFORONE, nullptr);
    if (messages < 0) require_passing_error();
    const std::scoped_lock lock(mutex_);
    for (std::size_t i = 0; std::cmp_less(i, messages); ++i) {
      const std::size_t count = batch.messages[i].msg_len / size;
      if (count == 0) continue;
      std::uint32_t last = 0;
      std::memcpy(&last, &batch.bytes[i * room + (count - 1) * size + datagram_number_at],
                  sizeof last);
      // The numbers wrap after 2^32.
      const auto ahead = static_cast<std::int32_t>(
          ntohl(last) - static_cast<std::uint32_t>(received_.highest_number));
      received_.highest_number += static_cast<std::uint64_t>(std::max(ahead, 0));
      received_.received += count;
    }
  }
}

DatagramCount DatagramFlow::received() {
  worker_.value().check();
  const std::scoped_lock lock(mutex_);
  return received_;
}

// The flow goes on until the server has stopped, so that no queue drains within its count.
DatagramFlow::Total DatagramFlow::finish() {
  worker_.value().check();
  session_.end();
  const double seconds = host::now() - began_;
  worker_.reset();
  return {session_.exchange_results(), seconds};
}

}  // namespace usbeth::client
