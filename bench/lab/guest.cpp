#include "lab/guest.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <sys/wait.h>

#include <algorithm>
#include <chrono>
#include <csignal>
#include <filesystem>

#include "base/json.hpp"
#include "base/posix.hpp"
#include "board/control.hpp"
#include "lab/options.hpp"
#include "lab/process.hpp"
#include "lab/remote.hpp"
#include "lab/tunnel.hpp"
#include "usbeth/error.hpp"

namespace usbeth::lab {
namespace {

constexpr sockaddr_un agent_address{AF_UNIX, "/run/lab/agent"};

const sockaddr* generic(const sockaddr_un& address) {
  return reinterpret_cast<const sockaddr*>(&address);
}

Fd message_socket() { return Fd(::socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0)); }

Fd open_host_port() {
  Fd port(::open("/run/lab/ports/lab", O_RDWR | O_CLOEXEC));
  if (!port) throw_errno("the guest has no serial port to the host");
  return port;
}

int run_board_tool(const std::vector<std::string>& arguments) {
  const auto board = board::Control::find();
  if (!board) throw UsageError(fmt::format("{} needs a board: give the lab --board", board_tool));
  if (arguments.empty()) {
    const std::chrono::duration<double> now = std::chrono::steady_clock::now().time_since_epoch();
    Json state{{"board", board->page().name.get()},
               {"seconds", now.count()},
               {"speed", board->page().fixed_speed.actual ? "fixed" : "full"}};
    for (const auto& core : board->cores()) {
      state["instructions_per_second"].push_back(core.instructions_per_second);
      state["instructions"].push_back(core.instructions.load());
    }
    return write_all(STDOUT_FILENO, state.dump() + "\n") ? 0 : 1;
  }
  if (arguments.size() > 1 || (arguments[0] != "fixed" && arguments[0] != "full")) {
    throw UsageError(fmt::format("usage: {} [fixed|full]", board_tool));
  }
  board->set_fixed_speed(arguments[0] == "fixed");
  return 0;
}

// The guest's first process: holds the tunnel's end, and runs COMMAND.
int run_agent() {
  const auto loop = make_event_loop();
  Tunnel tunnel(*loop, open_host_port());

  const Fd listener = message_socket();
  if (::bind(listener.get(), generic(agent_address), sizeof agent_address) < 0 ||
      ::chmod(agent_address.sun_path, 0666) < 0 || ::listen(listener.get(), SOMAXCONN) < 0) {
    throw_errno("cannot make the agent's socket");
  }
  set_nonblocking(listener.get());
  const auto callers = loop->watch(listener.get(), EventLoop::Ready::read, [&] {
    if (Fd caller{::accept4(listener.get(), nullptr, nullptr, SOCK_CLOEXEC)}) {
      tunnel.open(std::move(caller));
    }
  });
  std::signal(SIGCHLD, SIG_IGN);  // reaps the orphans

  auto [echo_ours, echo_theirs] = socket_pair(SOCK_SEQPACKET);
  const int echo = echo_theirs.get();
  send_request(echo, {echo_service});
  tunnel.open(std::move(echo_ours));
  const auto echoes = loop->watch(echo, EventLoop::Ready::read, [echo] {
    char message = 0;
    if (::recv(echo, &message, 1, MSG_DONTWAIT) == 1) ::send(echo, &message, 1, MSG_NOSIGNAL);
  });

  auto [ours, theirs] = socket_pair(SOCK_SEQPACKET);
  const int socket = theirs.get();
  spawn(
      [socket] {
        send_request(socket, {ready_service});
        const Request request = receive_request(socket);
        if (const auto board = board::Control::find()) board->set_fixed_speed(true);
        return serve_remote(socket, [&] { return execute(request); });
      },
      {socket});
  theirs.reset();
  tunnel.open(std::move(ours));
  loop->run();
  return 1;
}

// `far` and its siblings, which the host carries out.
int run_guest_tool(const std::string& name, const std::vector<std::string>& arguments) {
  const Fd socket = message_socket();
  if (::connect(socket.get(), generic(agent_address), sizeof agent_address) < 0) {
    throw_errno(name + " works only inside the lab's guest");
  }
  std::error_code ignored;
  return call_remote(socket.get(), {name, std::filesystem::current_path(ignored), {}, arguments});
}

}  // namespace

std::optional<int> run_in_guest(const std::string& name,
                                const std::vector<std::string>& arguments) {
  if (name == agent_name) return run_agent();
  if (name == board_tool) return run_board_tool(arguments);
  if (std::ranges::count(guest_tools, name) != 0) return run_guest_tool(name, arguments);
  return std::nullopt;
}

}  // namespace usbeth::lab
