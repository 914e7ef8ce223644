#include "lab/remote.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <poll.h>
#include <sys/ioctl.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <csignal>
#include <cstdint>
#include <cstdlib>
#include <optional>

#include "lab/tunnel.hpp"
#include "usbeth/error.hpp"

namespace usbeth::lab {
namespace {

constexpr std::size_t piece_size = 60 * 1024;
constexpr int grace_ms = 2000;

// A message is a tag, a number, and for `piece` the bytes; an empty piece ends its stream.
enum class Tag : char { piece = 'p', written = 'w', exited = 'x' };

void send_tagged(int socket, Tag tag, int number, std::string_view data = {}) {
  std::string message{static_cast<char>(tag), static_cast<char>(number)};
  message += data;
  ::send(socket, message.data(), message.size(), MSG_NOSIGNAL);
}

// Empty if the other side has gone.
std::string_view receive_message(int socket) {
  static std::array<char, max_message_size> buffer;
  ssize_t count = 0;
  do {
    count = ::recv(socket, buffer.data(), buffer.size(), 0);
  } while (count < 0 && (errno == EINTR || errno == ECONNRESET));
  return {buffer.data(), count > 0 ? static_cast<std::size_t>(count) : 0};
}

// One side's ends of the standard streams.
class Streams {
 public:
  explicit Streams(int socket) : socket_(socket) {}

  void add_source(std::size_t stream, Fd fd) { ends_[stream] = {std::move(fd), true}; }
  void add_sink(std::size_t stream, Fd fd) { ends_[stream] = {std::move(fd), false}; }

  // Waits for something to happen, and deals with it. True if `other` is readable.
  bool step(int other = -1) {
    std::array<pollfd, 5> fds{};
    for (std::size_t i = 0; i < ends_.size(); ++i) {
      const End& end = ends_[i];
      const bool wanted = end.is_source ? !end.unconfirmed : !end.pending.empty();
      fds[i] = {wanted ? end.fd.get() : -1, end.is_source ? short{POLLIN} : short{POLLOUT}, 0};
    }
    fds[3] = {socket_, POLLIN, 0};
    fds[4] = {other, POLLIN, 0};
    if (::poll(fds.data(), fds.size(), -1) < 0) return false;
    for (std::size_t i = 0; i < ends_.size(); ++i) {
      if (fds[i].revents != 0) ends_[i].is_source ? read_piece(i) : write_piece(i);
    }
    if (fds[3].revents != 0) receive();
    return fds[4].revents != 0;
  }

  // Ends the sources after what they hold now: a daemon may keep them open for ever.
  void finish_sources() {
    for (End& end : ends_) {
      if (!end.is_source || !end.fd) continue;
      int held = 0;
      ::ioctl(end.fd.get(), FIONREAD, &held);
      end.left = static_cast<std::size_t>(held);
      if (held == 0) end.fd.reset();
    }
  }

  bool sources_delivered() const {
    return std::ranges::none_of(
        ends_, [](const End& end) { return end.is_source && (end.fd || end.unconfirmed); });
  }
  bool peer_gone() const { return peer_gone_; }
  std::optional<int> status() const { return status_; }

 private:
  struct End {
    Fd fd;
    bool is_source = false;
    bool unconfirmed = false;
    std::size_t left = SIZE_MAX;
    std::string pending;
  };

  void read_piece(std::size_t stream) {
    static std::array<char, piece_size> buffer;
    End& end = ends_[stream];
    const ssize_t count = ::read(end.fd.get(), buffer.data(), std::min(piece_size, end.left));
    if (count < 0 && (errno == EAGAIN || errno == EINTR)) return;
    const std::size_t length = count > 0 ? static_cast<std::size_t>(count) : 0;
    send_tagged(socket_, Tag::piece, static_cast<int>(stream), {buffer.data(), length});
    end.unconfirmed = length > 0;
    end.left -= length;
    if (length == 0 || end.left == 0) end.fd.reset();
  }

  void write_piece(std::size_t stream) {
    End& end = ends_[stream];
    const ssize_t count = ::write(end.fd.get(), end.pending.data(), end.pending.size());
    if (count < 0 && (errno == EAGAIN || errno == EINTR)) return;
    if (count < 0) {
      if (stream != STDIN_FILENO) throw_errno("cannot write the program's output");
      end = {};  // the program closed its input; unconfirmed, the caller sends no more
      return;
    }
    end.pending.erase(0, static_cast<std::size_t>(count));
    if (end.pending.empty()) send_tagged(socket_, Tag::written, static_cast<int>(stream));
  }

  void receive() {
    const std::string_view message = receive_message(socket_);
    peer_gone_ = message.size() < 2;
    if (peer_gone_) return;
    const auto tag = static_cast<Tag>(message[0]);
    const auto number = static_cast<std::uint8_t>(message[1]);
    if (tag == Tag::exited) {
      status_ = number;
    } else if (tag == Tag::written) {
      ends_.at(number).unconfirmed = false;
    } else {
      ends_.at(number).pending = message.substr(2);
      if (message.size() == 2) ends_.at(number).fd.reset();
    }
  }

  int socket_;
  std::array<End, 3> ends_;
  bool peer_gone_ = false;
  std::optional<int> status_;
};

struct Pipe {
  Pipe() {
    std::array<int, 2> fds{};
    if (::pipe2(fds.data(), O_CLOEXEC) < 0) throw_errno("cannot make a pipe");
    read.reset(fds[0]);
    write.reset(fds[1]);
  }
  Fd read;
  Fd write;
};

// Readable once a child has ended.
Fd watch_children() {
  struct sigaction action{};
  action.sa_handler = SIG_DFL;
  action.sa_flags = SA_NOCLDSTOP;
  ::sigaction(SIGCHLD, &action, nullptr);
  sigset_t signals;
  sigemptyset(&signals);
  sigaddset(&signals, SIGCHLD);
  ::sigprocmask(SIG_BLOCK, &signals, nullptr);
  Fd fd(::signalfd(-1, &signals, SFD_CLOEXEC));
  if (!fd) throw_errno("cannot watch a child process");
  return fd;
}

void end_process_group(pid_t leader, const Fd& ended) {
  // A child that has only just started has no group yet.
  if (::kill(-leader, SIGTERM) < 0) ::kill(leader, SIGTERM);
  pollfd ready{ended.get(), POLLIN, 0};
  ::poll(&ready, 1, grace_ms);
  ::kill(-leader, SIGKILL);
  wait_for_exit(leader);
}

}  // namespace

// Each string ends with a zero byte. An empty one separates the environment from the arguments.
std::string encode(const Request& request) {
  std::string message;
  const auto add = [&](const std::string& text) { message.append(text).push_back('\0'); };
  add(request.service);
  add(request.directory);
  std::ranges::for_each(request.environment, add);
  add("");
  std::ranges::for_each(request.arguments, add);
  if (message.size() > max_message_size) {
    throw UsageError(fmt::format("the command and its environment exceed {} KiB: use a file",
                                 max_message_size / 1024));
  }
  return message;
}

Request decode_request(std::string_view message) {
  const auto next = [&] {
    const std::size_t end = message.find('\0');
    if (end == std::string_view::npos) throw Error("a request to run a program was cut short");
    std::string text(message.substr(0, end));
    message.remove_prefix(end + 1);
    return text;
  };
  Request request{next(), next()};
  for (std::string entry; !(entry = next()).empty();) request.environment.push_back(entry);
  while (!message.empty()) request.arguments.push_back(next());
  return request;
}

void send_request(int socket, const Request& request) {
  const std::string message = encode(request);
  if (::send(socket, message.data(), message.size(), MSG_NOSIGNAL) < 0) {
    throw_errno("cannot send a request");
  }
}

Request receive_request(int socket) { return decode_request(receive_message(socket)); }

int execute(const Request& request) {
  if (request.arguments.empty()) {
    throw UsageError(fmt::format("usage: {} COMMAND [ARGUMENT...]", request.service));
  }
  if (::chdir(request.directory.c_str()) == 0) ::setenv("PWD", request.directory.c_str(), 1);
  for (const auto& entry : request.environment) ::putenv(const_cast<char*>(entry.c_str()));
  return execute(request.arguments);
}

int call_remote(int socket, const Request& request) {
  std::signal(SIGTTIN, SIG_IGN);  // in the background, a terminal then reads as empty
  send_request(socket, request);
  Streams streams(socket);
  streams.add_source(STDIN_FILENO, Fd(STDIN_FILENO));
  // Copies, so that standard error stays open for our own error messages.
  streams.add_sink(STDOUT_FILENO, Fd(::dup(STDOUT_FILENO)));
  streams.add_sink(STDERR_FILENO, Fd(::dup(STDERR_FILENO)));
  while (!streams.status()) {
    if (streams.peer_gone()) throw Error("lost contact with the program before it ended");
    streams.step();
  }
  return *streams.status();
}

int serve_remote(int socket, const Program& program) {
  std::signal(SIGPIPE, SIG_IGN);
  const Fd ended = watch_children();
  Streams streams(socket);
  pid_t child = -1;
  {
    Pipe in;
    Pipe out;
    Pipe error;
    // The child inherits these as its standard streams.
    redirect(STDIN_FILENO, in.read.get());
    redirect(STDOUT_FILENO, out.write.get());
    redirect(STDERR_FILENO, error.write.get());
    set_nonblocking(in.write.get());
    streams.add_sink(STDIN_FILENO, std::move(in.write));
    streams.add_source(STDOUT_FILENO, std::move(out.read));
    streams.add_source(STDERR_FILENO, std::move(error.read));
    child = spawn([&] {
      ::setsid();
      return program();
    });
    for (const int stream : {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO}) redirect(stream);
  }

  while (!streams.step(ended.get())) {
    if (streams.peer_gone()) {
      end_process_group(child, ended);
      return 1;
    }
  }
  const int status = wait_for_exit(child);
  streams.finish_sources();
  while (!streams.sources_delivered() && !streams.peer_gone()) streams.step();
  send_tagged(socket, Tag::exited, status);
  return 0;
}

}  // namespace usbeth::lab
