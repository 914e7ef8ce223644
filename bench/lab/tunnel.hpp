// Multiplexes channels over the one serial port between guest and host.
//
// Each has a SOCK_SEQPACKET socket at either end, and the tunnel carries its messages and its
// closing across. Only the guest opens channels. There is no flow control here: its users
// (remote.hpp) never have more in flight than a socket holds.
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <string_view>
#include <vector>

#include "lab/connection.hpp"

namespace usbeth::lab {

inline constexpr std::size_t max_message_size = 128 * 1024;

class Tunnel {
 public:
  // Gets the first message of a channel, and returns the socket for the rest.
  using Acceptor = std::function<Fd(std::string_view)>;

  Tunnel(EventLoop& loop, Fd port, Acceptor accept = {});

  // The other side hears of it with the socket's first message.
  void open(Fd socket);

 private:
  enum class Kind : std::uint8_t { first, next, close };
  struct Channel {
    Fd socket;
    std::unique_ptr<EventLoop::Watch> watch;
    bool announced = false;
  };

  void attach(std::uint32_t id, Fd socket, bool announced);
  void from_socket(std::uint32_t id);
  void from_port();

  EventLoop& loop_;
  Acceptor accept_;
  Connection port_;
  std::map<std::uint32_t, Channel> channels_;
  std::uint32_t last_id_ = 0;
  std::vector<std::uint8_t> frame_;
};

}  // namespace usbeth::lab
