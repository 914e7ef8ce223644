#include "takeover/helper.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <linux/capability.h>
#include <net/if.h>
#include <poll.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <cerrno>

#include "host/fields.hpp"
#include "host/open_sockets.hpp"
#include "host/privileges.hpp"
#include "takeover/program_mover.hpp"
#include "usbeth/log.hpp"
#include "usbeth/signals_blocked.hpp"

namespace usbeth::takeover::helper {
namespace {

constexpr std::size_t longest_answer = 16384;

struct Command {
  enum class Step { begin, before_loss, after_loss, move_to_tap, end };
  Step step = Step::end;
  int index = 0;
  int fd = -1;
  Plan plan;
  std::array<char, IFNAMSIZ> interface{};
  std::array<char, 64> port{};
};

Strings carry_out(const Command& command, std::optional<ProgramMover>& mover) {
  using Step = Command::Step;
  if (command.step == Step::begin) {
    mover.emplace(command.port.data(), command.interface.data(), command.index, command.plan);
  }
  if (!mover) return {};
  if (command.step == Step::before_loss) return mover->before_loss();
  if (command.step == Step::after_loss) mover->after_loss();
  if (command.step == Step::move_to_tap) {
    return mover->move_to_tap(command.index, host::copy_descriptor(::getppid(), command.fd));
  }
  if (command.step != Step::end) return {};
  const bool mended = mover->finish();
  mover.reset();
  return mended ? Strings{} : Strings{"not every program's socket works again"};
}

template <typename Work>
Strings failures_of(Work work) {
  try {
    return work();
  } catch (const std::exception& error) {
    return {error.what()};
  }
}

void serve(int socket) {
  constexpr int refresh_ms = 5000;
  std::optional<ProgramMover> mover;
  for (pollfd ready{socket, POLLIN};;) {
    Command command;
    if (::poll(&ready, 1, mover ? refresh_ms : -1) <= 0) {
      failures_of([&] { return mover ? mover->refresh() : Strings{}; });
    } else if (::recv(socket, &command, sizeof command, 0) == sizeof command) {
      const Strings lines = failures_of([&] { return carry_out(command, mover); });
      const auto answer = fmt::format("{}\n", fmt::join(lines, "\n")).substr(0, longest_answer);
      ::send(socket, answer.data(), answer.size(), MSG_NOSIGNAL);
    } else {
      break;
    }
  }
  for (const auto& each : failures_of([&] { return mover ? mover->abandon() : Strings{}; })) {
    log::warning(each);
  }
  ::_exit(0);
}

// All signals stay blocked: those meant for the driver must not end it first.
[[noreturn]] void become_helper(int socket) {
  ::setsid();
  ::prctl(PR_SET_NAME, "usbeth-helper");
  for (const auto& name : host::SystemFiles().list("/proc/self/fd")) {
    const int fd = host::number_in<int>(name).value_or(socket);
    if (fd > STDERR_FILENO && fd != socket) ::close(fd);
  }
  // The reader of a capture waits for every writer to close.
  ::dup2(Fd(::open("/dev/null", O_WRONLY | O_CLOEXEC)).get(), STDOUT_FILENO);
  failures_of([&] {
    host::keep_capabilities({CAP_NET_ADMIN, CAP_NET_RAW, CAP_SYS_PTRACE, CAP_DAC_READ_SEARCH});
    serve(socket);
    return Strings{};
  });
  ::_exit(1);
}

class Process {
 public:
  Process() {
    std::array<int, 2> ends{};
    if (::socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends.data()) != 0)
      throw_errno("cannot start usbeth's helper");
    socket_.reset(ends[0]);
    const Fd theirs(ends[1]);
    const SignalsBlocked blocked;
    pid_ = ::fork();
    if (pid_ < 0) throw_errno("cannot start usbeth's helper");
    if (pid_ == 0) become_helper(theirs.get());
  }

  ~Process() {
    socket_.reset();
    ::waitpid(pid_, nullptr, 0);
  }

  Strings ask(const Command& command) {
    std::string answer(longest_answer, '\0');
    ssize_t size = ::send(socket_.get(), &command, sizeof command, MSG_NOSIGNAL);
    if (size > 0) {
      do {
        size = ::recv(socket_.get(), answer.data(), answer.size(), 0);
      } while (size < 0 && errno == EINTR);
    }
    if (size <= 0) return {"usbeth's helper has ended; run `usbeth restore` for programs' sockets"};
    answer.resize(static_cast<std::size_t>(size));
    const auto lines = host::lines_of(answer);
    return {lines.begin(), lines.end()};
  }

 private:
  Fd socket_;
  pid_t pid_ = -1;
};

Process& process() {
  static Process only_one;
  return only_one;
}

}  // namespace

void start() { process(); }

Strings begin(const std::string& port, const netlink::Link& interface, Plan plan) {
  Command command{.step = Command::Step::begin, .index = interface.index, .plan = plan};
  interface.name.copy(command.interface.data(), command.interface.size() - 1);
  port.copy(command.port.data(), command.port.size() - 1);
  return process().ask(command);
}

Strings before_loss() { return process().ask({Command::Step::before_loss}); }
Strings after_loss() { return process().ask({Command::Step::after_loss}); }
Strings move_to_tap(int index, int fd) {
  return process().ask({Command::Step::move_to_tap, index, fd});
}
Strings end() { return process().ask({Command::Step::end}); }

}  // namespace usbeth::takeover::helper
