#include "client/worker.hpp"

#include <pthread.h>

#include "host/threads.hpp"
#include "usbeth/error.hpp"

namespace usbeth::client {

Worker::Worker(std::optional<unsigned> cpu, std::function<void(const std::stop_token&)> work) {
  std::packaged_task<void(std::stop_token)> task(
      [cpu, work = std::move(work)](const std::stop_token& stop) {
        ::pthread_setname_np(::pthread_self(), "usbeth-client");
        if (cpu && host::set_cores(0, {*cpu})) throw Error("cannot move the client to its core");
        work(stop);
      });
  outcome_ = task.get_future();
  thread_ = std::jthread(std::move(task));
}

void Worker::check() {
  using namespace std::chrono_literals;
  if (outcome_.valid() && outcome_.wait_for(0s) == std::future_status::ready) outcome_.get();
}

}  // namespace usbeth::client
