// Child processes, waiting, and the signals that end a command.
//
// After hold_stop_signals(), a signal to stop is taken only in pause(), and becomes an
// exception, so that destructors put everything back and nothing can cut them short.
#pragma once

#include <sys/types.h>

#include <csignal>
#include <functional>
#include <optional>
#include <string>

#include "host/argv.hpp"
#include "usbeth/fd.hpp"

namespace usbeth::host {

// Not an Error, so that it passes the handlers that record a failed run.
struct Interrupted : std::exception {
  explicit Interrupted(int number) : signal(number) {}
  const char* what() const noexcept override;
  int signal;
};

// As a shell gives it.
int exit_status(int wait_status);
// An ordinary user's PATH lacks the system's tools.
std::string path_with_sbin();

bool under_nohup();
// From now on SIGINT, SIGTERM, SIGQUIT and (unless under nohup) SIGHUP wait for pause().
void hold_stop_signals();

// While it lives, this thread's pause() leaves those signals waiting.
class StopSignalsDeferred {
 public:
  StopSignalsDeferred() { ++depth; }
  ~StopSignalsDeferred() { --depth; }
  static inline thread_local unsigned depth = 0;
};

// Seconds on the monotonic clock.
double now();
// These two throw Interrupted.
void pause(double seconds);
bool wait_until(double patience, const std::function<bool()>& condition, double every = 0.02);

// A program in a session of its own, out of reach of the terminal's signals. It reads only `input`,
// and does not outlive its owner.
class Child {
 public:
  // `grace` is the time from SIGTERM to SIGKILL. Throws Error if there is no such program.
  explicit Child(const Argv& command, std::optional<unsigned> cpu = {}, double grace = 3,
                 std::string_view input = {});
  ~Child() { stop(); }
  Child(const Child&) = delete;
  Child& operator=(const Child&) = delete;

  pid_t pid() const { return pid_; }
  bool running();
  // False if it still runs after that long. Throws Interrupted.
  bool wait(double patience);
  void stop(int signal = SIGTERM);
  // It has ended with status 0.
  bool succeeded() const { return status_ == 0; }

  std::string output() const;
  std::string errors() const;
  // The signal that it crashed with, or else its last line of errors, or else its exit status.
  std::string last_error() const;

 private:
  Fd output_;
  Fd errors_;
  double grace_;
  pid_t pid_ = -1;
  std::optional<int> status_;
  int fatal_signal_ = 0;
};

// The output of a program that must succeed in time. Throws Error with its last error.
std::string output_of(const Argv& command, double patience = 20);
// The same, but empty on failure.
std::string output_if_any(const Argv& command);

}  // namespace usbeth::host
