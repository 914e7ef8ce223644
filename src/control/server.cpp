#include "control/server.hpp"

#include <fmt/core.h>
#include <unistd.h>

#include <array>
#include <random>

#include "control/address.hpp"
#include "usbeth/error.hpp"
#include "usbeth/log.hpp"

namespace usbeth::control {
namespace {

constexpr std::size_t most_clients = 16;

bool is_trusted(int socket) {
  const uid_t user = peer_of(socket).uid;
  return user == 0 || user == ::getuid();
}

bool bind_to(const Fd& socket, std::string_view name) {
  const Address address(name);
  return ::bind(socket.get(), address.get(), address.size()) == 0;
}

void bind_for(const Fd& socket, std::string_view tap) {
  if (bind_to(socket, tap)) return;
  const Fd probe = open_socket(SOCK_NONBLOCK);
  const Address usual(tap);
  if (::connect(probe.get(), usual.get(), usual.size()) == 0 &&
      peer_of(probe.get()).uid == ::geteuid()) {
    throw Error(fmt::format("another usbeth was started as {}; choose another name", tap));
  }
  std::random_device random;
  const std::string name = fmt::format("{}/{:08x}{:08x}", tap, random(), random());
  if (!bind_to(socket, name)) throw_errno(fmt::format("cannot open the control socket of {}", tap));
  log::warning(fmt::format("another user holds the socket @{0}{1}, so listening on @{0}{2}",
                           name_prefix, tap, name));
}

}  // namespace

Server::Server(EventLoop& loop, std::string_view tap, Handler handler)
    : loop_(loop), handler_(std::move(handler)), socket_(open_socket(SOCK_NONBLOCK)) {
  bind_for(socket_, tap);
  if (::listen(socket_.get(), most_clients) != 0)
    throw_errno("cannot listen on the control socket");
  watch_ = loop.watch(socket_.get(), EventLoop::Ready::read, [this] { accept(); });
  pause_timer_ = loop.timer([this] { watch_->set_enabled(true); });
}

void Server::accept() {
  // However eager the clients, they cost little CPU.
  watch_->set_enabled(false);
  pause_timer_->start(std::chrono::milliseconds(2));
  Fd socket(::accept4(socket_.get(), nullptr, nullptr, SOCK_NONBLOCK | SOCK_CLOEXEC));
  if (!socket) return;
  if (clients_.size() == most_clients) clients_.pop_front();
  const auto client = clients_.insert(clients_.end(), {std::move(socket)});
  client->watch = loop_.watch(client->socket.get(), EventLoop::Ready::read, [this, client] {
    answer(client->socket.get());
    clients_.erase(client);
  });
}

void Server::answer(int socket) {
  std::array<char, 256> request{};
  const ssize_t length = ::recv(socket, request.data(), request.size(), 0);
  if (length <= 0) return;
  std::string reply;
  try {
    reply = "+" + handler_({request.data(), static_cast<std::size_t>(length)}, is_trusted(socket));
  } catch (const Error& error) {
    reply = fmt::format("-{}", error.what());
  }
  ::send(socket, reply.data(), reply.size(), MSG_NOSIGNAL);
}

}  // namespace usbeth::control
