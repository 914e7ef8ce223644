#include "host/process.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <sched.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <chrono>
#include <cmath>
#include <cstdlib>
#include <cstring>
#include <thread>

#include "base/posix.hpp"
#include "host/fields.hpp"
#include "usbeth/error.hpp"
#include "usbeth/log.hpp"

namespace usbeth::host {
namespace {

constexpr std::size_t most_output = 64U << 20U;

sigset_t& held_signals() {
  static sigset_t signals = [] {
    sigset_t none;
    sigemptyset(&none);
    return none;
  }();
  return signals;
}

std::string contents_of(const Fd& file) {
  std::string text;
  std::array<char, 16384> piece{};
  while (text.size() < most_output) {
    const ssize_t count =
        ::pread(file.get(), piece.data(), piece.size(), static_cast<off_t>(text.size()));
    if (count <= 0) break;
    text.append(piece.data(), static_cast<std::size_t>(count));
  }
  return text;
}

std::string locate_program(const std::string& name) {
  if (name.find('/') != std::string::npos) return name;
  const std::string folders = path_with_sbin();
  for (const auto folder : split(folders, ":")) {
    auto candidate = fmt::format("{}/{}", folder, name);
    if (::access(candidate.c_str(), X_OK) == 0) return candidate;
  }
  throw Error(fmt::format("{} is not installed, or not on PATH", printable(name)));
}

[[noreturn]] void exec_child(const std::string& program, const std::vector<char*>& arguments,
                             std::optional<unsigned> cpu, pid_t parent) {
  ::setsid();
  ::prctl(PR_SET_PDEATHSIG, SIGTERM);
  if (::getppid() != parent) ::_exit(127);  // it died before that call
  for (const int signal : {SIGINT, SIGTERM, SIGPIPE}) std::signal(signal, SIG_DFL);
  sigset_t none;
  sigemptyset(&none);
  ::sigprocmask(SIG_SETMASK, &none, nullptr);
  ::setenv("LC_ALL", "C", 1);
  cpu_set_t cpus{};
  if (cpu) CPU_SET(*cpu, &cpus);
  if (!cpu || ::sched_setaffinity(0, sizeof cpus, &cpus) == 0) {
    ::execv(program.c_str(), arguments.data());
  }
  std::perror(program.c_str());
  ::_exit(127);
}

}  // namespace

const char* Interrupted::what() const noexcept { return ::strsignal(signal); }

int exit_status(int wait_status) {
  return WIFSIGNALED(wait_status) ? 128 + WTERMSIG(wait_status) : WEXITSTATUS(wait_status);
}

std::string path_with_sbin() {
  const char* path = std::getenv("PATH");
  return fmt::format("{}:/usr/sbin:/sbin", path != nullptr ? path : "/usr/bin:/bin");
}

bool under_nohup() {
  struct sigaction action{};
  return ::sigaction(SIGHUP, nullptr, &action) == 0 && action.sa_handler == SIG_IGN;
}

void hold_stop_signals() {
  std::signal(SIGPIPE, SIG_IGN);
  std::signal(SIGCHLD, SIG_DFL);
  for (const int signal : {SIGINT, SIGTERM, SIGQUIT}) sigaddset(&held_signals(), signal);
  if (!under_nohup()) sigaddset(&held_signals(), SIGHUP);
  ::sigprocmask(SIG_BLOCK, &held_signals(), nullptr);
}

double now() {
  return std::chrono::duration<double>(std::chrono::steady_clock::now().time_since_epoch()).count();
}

void pause(double seconds) {
  if (StopSignalsDeferred::depth != 0) {
    return std::this_thread::sleep_for(std::chrono::duration<double>(seconds));
  }
  const double end = now() + seconds;
  do {
    double whole = 0;
    const double fraction = std::modf(std::max(0.0, end - now()), &whole);
    const timespec left{static_cast<time_t>(whole), static_cast<long>(fraction * 1e9)};
    if (const int signal = ::sigtimedwait(&held_signals(), nullptr, &left); signal > 0) {
      throw Interrupted(signal);
    }
  } while (now() < end);
}

bool wait_until(double patience, const std::function<bool()>& condition, double every) {
  const double end = now() + patience;
  while (!condition()) {
    if (now() > end) return false;
    pause(every);
  }
  return true;
}

// The output goes to files, because a pipe would have to be drained during the measurement.
Child::Child(const Argv& command, std::optional<unsigned> cpu, double grace, std::string_view input)
    : output_(memory_file()), errors_(memory_file()), grace_(grace) {
  log::debug("running " + join_quoted(command));
  const std::string program = locate_program(command.at(0));
  std::vector<char*> arguments;
  for (const auto& word : command) arguments.push_back(const_cast<char*>(word.c_str()));
  arguments.push_back(nullptr);
  const Fd input_file =
      input.empty() ? Fd(::open("/dev/null", O_RDONLY | O_CLOEXEC)) : memory_file(input);
  ::lseek(input_file.get(), 0, SEEK_SET);
  const pid_t parent = ::getpid();
  pid_ = ::fork();
  if (pid_ < 0) throw_errno("cannot start " + printable(program));
  if (pid_ > 0) return;
  ::dup2(input_file.get(), STDIN_FILENO);
  ::dup2(output_.get(), STDOUT_FILENO);
  ::dup2(errors_.get(), STDERR_FILENO);
  exec_child(program, arguments, cpu, parent);
}

bool Child::running() {
  int status = 0;
  if (!status_ && ::waitpid(pid_, &status, WNOHANG) != 0) {
    status_ = exit_status(status);
    if (WIFSIGNALED(status)) fatal_signal_ = WTERMSIG(status);
  }
  return !status_;
}

bool Child::wait(double patience) {
  return wait_until(patience, [this] { return !running(); });
}

void Child::stop(int signal) {
  for (const int next : {signal, SIGKILL}) {
    if (!running()) return;
    // One that has only just started has no group yet.
    if (::kill(-pid_, next) < 0) ::kill(pid_, next);
    for (const double end = now() + grace_; running() && now() < end;) {
      std::this_thread::sleep_for(std::chrono::milliseconds(10));
    }
  }
}

std::string Child::output() const { return contents_of(output_); }
std::string Child::errors() const { return contents_of(errors_); }

std::string Child::last_error() const {
  if (fatal_signal_ != 0 && fatal_signal_ != SIGTERM && fatal_signal_ != SIGINT) {
    return fmt::format("signal {} ({})", fatal_signal_, ::strsignal(fatal_signal_));
  }
  const std::string text = errors();
  const auto lines = lines_of(text);
  if (!lines.empty()) {
    std::string_view last = lines.back();
    if (last.starts_with("error: ")) last.remove_prefix(7);
    return printable(last.substr(0, 400));
  }
  return status_ ? fmt::format("exit status {}", *status_) : "it did not end in time";
}

std::string output_of(const Argv& command, double patience) {
  Child child(command);
  child.wait(patience);
  if (!child.succeeded()) throw Error(child.last_error());
  return child.output();
}

std::string output_if_any(const Argv& command) {
  try {
    return output_of(command);
  } catch (const Error& error) {
    log::debug(error.what());
    return {};
  }
}

}  // namespace usbeth::host
