// A second thread, which delivers received URBs while the first goes on sending. It works through
// them in order, and sleeps when there are none.
#pragma once

#include <chrono>
#include <condition_variable>
#include <cstddef>
#include <functional>
#include <mutex>
#include <thread>

namespace usbeth::datapath {

class DeliveryThread {
 public:
  // `deliver` gets how many of the next URBs to take, at most `batch_limit`. It must not throw. The
  // thread has the cores, the priority and the privileges of its maker.
  DeliveryThread(std::function<void(std::size_t)> deliver, std::size_t batch_limit);
  // Delivers the rest first.
  ~DeliveryThread();

  // Adds URBs, and returns how many are not yet delivered.
  std::size_t add(std::size_t count);
  // Until all are delivered. The thread then touches nothing until the next add().
  void wait();

  // What this thread and the calling one have used so far.
  std::chrono::nanoseconds cpu_time_with_caller();

 private:
  void run();

  std::function<void(std::size_t)> deliver_;
  std::size_t batch_limit_;
  std::mutex mutex_;
  std::condition_variable added_;
  std::condition_variable finished_;
  std::size_t undelivered_ = 0;
  bool stopping_ = false;
  std::thread thread_;
};

}  // namespace usbeth::datapath
