#pragma once

#include <functional>
#include <future>
#include <optional>
#include <stop_token>
#include <thread>

namespace usbeth::client {

// The thread that makes a client's traffic. Its destructor asks it to stop, and waits.
class Worker {
 public:
  Worker(std::optional<unsigned> cpu, std::function<void(const std::stop_token&)> work);

  // Throws what the work threw, if it has ended.
  void check();

 private:
  std::future<void> outcome_;
  std::jthread thread_;
};

}  // namespace usbeth::client
