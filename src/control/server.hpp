// Answers one request per connection, on the driver's loop, without ever waiting for a client.
#pragma once

#include <functional>
#include <list>
#include <memory>
#include <string>
#include <string_view>

#include "usbeth/event_loop.hpp"
#include "usbeth/fd.hpp"

namespace usbeth::control {

class Server {
 public:
  // `trusted`: the client is root or the driver's own user. An Error goes back to the client.
  using Handler = std::function<std::string(std::string_view request, bool trusted)>;

  Server(EventLoop& loop, std::string_view tap, Handler handler);

 private:
  struct Client {
    Fd socket;
    std::unique_ptr<EventLoop::Watch> watch;
  };

  void accept();
  void answer(int socket);

  EventLoop& loop_;
  Handler handler_;
  Fd socket_;
  std::unique_ptr<EventLoop::Watch> watch_;
  std::unique_ptr<EventLoop::Timer> pause_timer_;
  std::list<Client> clients_;
};

}  // namespace usbeth::control
