// A second thread, which writes received URBs to the port while the engine goes on sending. It
// works through them in order, and sleeps when there are none.
#pragma once

#include <chrono>
#include <condition_variable>
#include <cstddef>
#include <ctime>
#include <functional>
#include <mutex>
#include <thread>
#include <vector>

namespace usbeth::engine {

class ReceiveThread {
 public:
  // `deliver` gets how many URBs wait, and returns how many it took. It must not throw. The thread
  // has the priority and the privileges of its maker.
  ReceiveThread(std::function<std::size_t(std::size_t)> deliver, const std::vector<unsigned>& cpus);
  // Delivers the rest first.
  ~ReceiveThread();

  // Adds URBs, and returns how many are not yet delivered.
  std::size_t add(std::size_t count);
  // Until all are delivered. The thread then touches nothing until the next add().
  void wait();

  std::chrono::nanoseconds cpu_time() const;

 private:
  void run(const std::vector<unsigned>& cpus);

  std::function<std::size_t(std::size_t)> deliver_;
  clockid_t clock_{};
  std::mutex mutex_;
  std::condition_variable added_;
  std::condition_variable finished_;
  std::size_t undelivered_ = 0;
  bool stopping_ = false;
  std::thread thread_;
};

}  // namespace usbeth::engine
