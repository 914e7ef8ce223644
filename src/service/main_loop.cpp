#include "service/main_loop.hpp"

#include <csignal>

#include "host/process.hpp"

namespace usbeth::service {

MainLoop::MainLoop() {
  // A closed terminal or pipe must not kill us. Under nohup, the user has asked us to stay.
  std::signal(SIGPIPE, SIG_IGN);
  const auto stop = [this](int) {
    signalled_ = true;
    loop_->stop();
  };
  signals_ = loop_->watch_signals({SIGINT, SIGTERM, SIGQUIT}, stop);
  if (!host::under_nohup()) hang_up_ = loop_->watch_signals({SIGHUP}, stop);
}

bool MainLoop::pause(Duration time) {
  signalled_ = false;
  const auto timer = loop_->timer([this] { loop_->stop(); });
  timer->start(time);
  loop_->run();
  return !signalled_;
}

}  // namespace usbeth::service
