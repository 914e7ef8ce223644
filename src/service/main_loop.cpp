#include "service/main_loop.hpp"

#include <atomic>
#include <csignal>

#include "host/process.hpp"
#include "usbeth/transport.hpp"

namespace usbeth::service {
namespace {

std::atomic<void (*)(int)> loops_handler;

// The loop hears of a signal only between two requests to the adapter, which can be 5 s apart.
void note_exit_at_once(int signal) {
  struct sigaction action{};
  ::sigaction(signal, nullptr, &action);
  loops_handler = action.sa_handler;
  action.sa_handler = [](int number) {
    exit_requested = true;
    loops_handler.load()(number);
  };
  ::sigaction(signal, &action, nullptr);
}

}  // namespace

MainLoop::MainLoop() {
  // A closed terminal or pipe must not kill us. Under nohup, the user has asked us to stay.
  std::signal(SIGPIPE, SIG_IGN);
  const auto stop = [this](int) {
    signalled_ = true;
    loop_->stop();
  };
  signals_ = loop_->watch_signals({SIGINT, SIGTERM, SIGQUIT}, stop);
  for (const int signal : {SIGINT, SIGTERM, SIGQUIT}) note_exit_at_once(signal);
  if (host::under_nohup()) return;
  hang_up_ = loop_->watch_signals({SIGHUP}, stop);
  note_exit_at_once(SIGHUP);
}

bool MainLoop::pause(Duration time) {
  signalled_ = false;
  const auto timer = loop_->timer([this] { loop_->stop(); });
  timer->start(time);
  loop_->run();
  return !signalled_;
}

}  // namespace usbeth::service
