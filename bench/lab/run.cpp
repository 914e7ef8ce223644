// One run of the lab. This process serves the emulators and the tunnel on one event loop, so it
// must never block. All else is a child in the sandbox: QEMU, the far ends' programs, and the
// process that copies COMMAND's output to ours.
#include "lab/run.hpp"

#include <fmt/core.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <cstdlib>
#include <cstring>
#include <optional>

#include "base/posix.hpp"
#include "host/process.hpp"
#include "lab/board/board.hpp"
#include "lab/boot_files.hpp"
#include "lab/command_request.hpp"
#include "lab/console.hpp"
#include "lab/files.hpp"
#include "lab/guest.hpp"
#include "lab/qemu.hpp"
#include "lab/remote.hpp"
#include "lab/sandbox.hpp"
#include "lab/slot.hpp"
#include "lab/tunnel.hpp"
#include "lab/watchdog.hpp"
#include "usbeth/error.hpp"

namespace usbeth::lab {
namespace {

// Some machines offer KVM and never run a guest with it.
constexpr std::chrono::seconds kvm_boot_limit{20};
// Lets the kernel finish printing a trace.
constexpr std::chrono::seconds trace_time{1};

class Run {
 public:
  explicit Run(const RunOptions& options)
      : options_(options),
        command_(command_request(options)),
        console_file_(create_file(options.console_file, "the console")),
        board_(options.board ? std::make_unique<Board>(options) : nullptr),
        kernel_(cached_kernel(options.kernel, options.board ? "arm64" : "amd64")) {}

  int finish() {
    const auto signals = loop_->watch_signals({SIGCHLD, SIGINT, SIGTERM, SIGHUP}, [&](int signal) {
      if (signal == SIGCHLD) return reap();
      save_profile();
      throw Error(fmt::format("stopped by a signal: {}", ::strsignal(signal)));
    });
    const auto deadline = loop_->timer([&] {
      fail(fmt::format("{} within {} s: see --timeout",
                       client_ < 0 ? "the guest did not boot" : "the command did not end",
                       options_.timeout.count()));
    });
    const auto kvm_deadline = loop_->timer([&] {
      if (client_ < 0) fail("the guest does not boot with KVM on this machine: leave out --kvm");
    });
    deadline->start(options_.timeout);
    if (options_.kvm) kvm_deadline->start(kvm_boot_limit);

    power_on();
    loop_->run();

    save_profile();
    while (serial_->poll()) continue;
    if (console_.crash()) failure_ = "the guest's kernel crashed: " + *console_.crash();
    const std::string violations = list_violations();
    if (!failure_ && violations.empty()) return status_;
    write_all(STDERR_FILENO, "The guest's console ended with:\n" + console_.tail() + violations);
    throw Error(failure_.value_or("a driver broke the chip's protocol, as listed above"));
  }

 private:
  void fail(std::string reason) {
    if (!failure_) failure_ = std::move(reason);
    loop_->stop();
  }

  void power_on() {
    std::vector<Fd> for_qemu;
    const auto connect = [&](int& theirs) {
      auto [near, far] = socket_pair(SOCK_STREAM);
      theirs = for_qemu.emplace_back(std::move(far)).get();
      return std::move(near);
    };
    QemuDescriptors fds;
    const BoardFiles* board_files = board_ ? &board_->files() : nullptr;
    fds.initramfs = for_qemu.emplace_back(make_initramfs(kernel_, options_, board_files)).get();
    fds.symbols = symbols_.get();
    serial_.emplace(*loop_, connect(fds.console), [this] { read_console(); });
    tunnel_.emplace(*loop_, connect(fds.tunnel),
                    [this](std::string_view message) { return accept(decode_request(message)); });
    monitor_.emplace(*loop_, connect(fds.monitor));
    watchdog_.emplace(*loop_, *monitor_, [this](const std::string& registers) {
      fail("the guest has stopped responding: " + describe_cores(registers, kernel_symbols()));
    });
    for (std::size_t i = 0; i < options_.adapters.size(); ++i) {
      adapters_.push_back(std::make_unique<Slot>(*loop_, connect(fds.adapters.emplace_back()),
                                                 gate_, options_, i, board_.get()));
    }

    std::vector<std::string> command = qemu_command(options_, kernel_, fds);
    std::vector<int> keep;
    if (board_) {
      append(command, board_->qemu_options());
      keep = board_->qemu_descriptors();
      board_->set_far_end(adapters_.front()->far.has_backpressure() ? "backpressure"
                                                                    : "send buffers");
      board_messages_ = board_->watch(*loop_, [this](bool fixed) { serve_board(fixed); });
    }
    keep.push_back(fds.symbols);
    for (const Fd& fd : for_qemu) keep.push_back(fd.get());
    qemu_ = spawn(
        [&] {
          ::setsid();
          redirect(STDIN_FILENO);
          // Its warnings join the console: our own output belongs to COMMAND.
          redirect(STDOUT_FILENO, fds.console);
          redirect(STDERR_FILENO, fds.console);
          if (board_) board_->preload_for_qemu();
          return execute(command);
        },
        keep);
  }

  void serve_board(bool fixed_speed) {
    monitor_->poll();
    for (const auto& adapter : adapters_) {
      fixed_speed ? adapter->server.step() : adapter->server.run_freely();
    }
  }

  std::string guest_symbols() const { return contents_of(path_of(symbols_.get())); }
  KernelSymbols kernel_symbols() const { return load_symbols(kernel_, guest_symbols()); }

  void save_profile() {
    if (options_.profile_file.empty()) return;
    std::uint64_t bytes = 0;
    for (const auto& adapter : adapters_) {
      const emu::Counters& counters = adapter->server.device().counters();
      bytes += counters.bulk_in.bytes + counters.bulk_out.bytes;
    }
    board_->write_profile(kernel_symbols(), bytes);
  }

  void read_console() {
    const std::string_view text = serial_->text();
    if (console_file_) write_all(console_file_.get(), text);
    const bool crashed_before = console_.crash().has_value();
    console_.append(text);
    watchdog_->note_console_output();
    serial_->consume(text.size());
    if (console_.crash() && !crashed_before) crash_timer_->start(trace_time);
    if (console_.lost_usb_events()) {
      fail("QEMU lost USB completions, as the xHCI event ring was full: a fault of the lab");
    }
  }

  void reap() {
    int status = 0;
    for (pid_t child = 0; (child = ::waitpid(-1, &status, WNOHANG)) > 0;) {
      if (child == client_) {
        status_ = host::exit_status(status);
        loop_->stop();
      } else if (child == qemu_) {
        if (host::exit_status(status) == 127) fail("QEMU is missing: run scripts/build");
        fail(fmt::format("the guest stopped {} (QEMU's exit status is {})",
                         client_ < 0 ? "while booting" : "before the command ended",
                         host::exit_status(status)));
      }
    }
  }

  // Starts the process that answers a request from the guest.
  Fd accept(const Request& request) {
    if (request.service == echo_service) return watchdog_->connect_agent();
    auto [ours, theirs] = socket_pair(SOCK_SEQPACKET);
    const int socket = theirs.get();
    if (request.service == ready_service && client_ < 0) {
      cache_symbols(kernel_, guest_symbols());
      client_ = spawn([&] { return call_remote(socket, command_); }, {socket});
      for (const auto& adapter : adapters_) {
        for (const emu::Fault& fault : options_.faults) adapter->server.inject(fault);
      }
    } else if (const FarHost* far = find_far_host(request.service)) {
      serve(socket, [&] { return execute(request); }, far);
    } else {
      serve(socket, run_tool(request));
    }
    return std::move(ours);
  }

  static void serve(int socket, const Program& program, const FarHost* far = nullptr) {
    spawn(
        [&] {
          ::setsid();
          if (far != nullptr) far->enter();
          return serve_remote(socket, program);
        },
        {socket, far != nullptr ? far->fd() : -1});
  }

  const FarHost* find_far_host(const std::string& tool) const {
    for (const auto& adapter : adapters_) {
      if (tool == adapter->network.far_tool) return &adapter->far;
    }
    return nullptr;
  }

  // Acts on the emulators in this process, and returns a program that prints the outcome.
  Program run_tool(const Request& request) {
    try {
      std::string output;
      if (request.service == emulator_tool) {
        output = emulator_report(adapters_, request.arguments);
      } else if (request.service == cable_tool) {
        move_cable(adapters_, request.arguments);
      } else if (request.service == fault_tool) {
        inject_fault(adapters_, request.arguments);
      } else if (request.service == replug_tool) {
        replug(adapters_, request.arguments);
      } else {
        throw UsageError(request.service + " needs a second adapter: give --chip twice");
      }
      return [output] { return write_all(STDOUT_FILENO, output) ? 0 : 1; };
    } catch (const UsageError&) {
      return [error = std::current_exception()]() -> int { std::rethrow_exception(error); };
    }
  }

  std::string list_violations() const {
    std::string list;
    for (const auto& adapter : adapters_) {
      for (const auto& violation : adapter->server.device().violations()) {
        list +=
            fmt::format("Violation on {}: {}\n", adapter->network.interface, describe(violation));
      }
    }
    return list;
  }

  const RunOptions& options_;
  const Request command_;
  const Fd console_file_;
  const std::unique_ptr<Board> board_;  // null in the x86 lab
  const std::filesystem::path kernel_;
  const Fd symbols_ = memory_file();
  const std::unique_ptr<EventLoop> loop_ = make_event_loop();
  const std::unique_ptr<EventLoop::Timer> crash_timer_ = loop_->timer([this] { loop_->stop(); });
  Console console_;
  std::optional<Connection> serial_;
  std::optional<Tunnel> tunnel_;
  std::optional<Monitor> monitor_;
  CompletionGate gate_{[this](std::string_view command, Monitor::Reader reader) {
    monitor_->ask(command, std::move(reader));
  }};
  std::optional<Watchdog> watchdog_;
  Slots adapters_;
  std::unique_ptr<EventLoop::Watch> board_messages_;
  pid_t qemu_ = -1;
  pid_t client_ = -1;
  int status_ = 1;
  std::optional<std::string> failure_;
  // Last, because the download needs the user's own network and rights. It is also destroyed first,
  // so that no child survives to report a closed socket.
  const Sandbox sandbox_;
};

}  // namespace

int run(const RunOptions& options) {
#ifndef __x86_64__
  throw Error("the lab's guest runs this machine's programs, so it needs an x86-64 host");
#endif
  std::signal(SIGPIPE, SIG_IGN);
  ::setenv("PATH", host::path_with_sbin().c_str(), 1);
  return Run(options).finish();
}

}  // namespace usbeth::lab
