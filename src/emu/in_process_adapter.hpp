// An emulated adapter that runs beside its driver, on a thread of its own, as hardware would.
#pragma once

#include <atomic>
#include <memory>
#include <string>
#include <thread>

#include "emu/port.hpp"
#include "usbeth/transport.hpp"

namespace usbeth::emu {

// Logs violations as warnings. It must outlive its transports. Its thread blocks every signal,
// and keeps the CPU affinity that the caller had at construction.
class InProcessAdapter final : public AdapterSource, private Port {
 public:
  // Creates the TAP `wire` as the far end of the cable. Throws UsageError for bad options.
  InProcessAdapter(const Options& options, const std::string& wire);
  InProcessAdapter(const Options& options, std::unique_ptr<FarEnd> far_end);
  ~InProcessAdapter() override;

  std::unique_ptr<Transport> open(EventLoop& loop) override { return Port::open(loop); }

  // These may be called from any thread.
  void inject(FaultKind kind);
  using Port::counters;
  using Port::info;

 private:
  TimePoint now() const override { return Clock::now(); }
  void wait(Duration time) override { std::this_thread::sleep_for(time); }
  void wake() override { doorbell_.ring(); }
  void run();
  void sleep_until(std::optional<TimePoint> deadline);

  std::unique_ptr<FarEnd> far_end_;
  Doorbell doorbell_;
  std::atomic<bool> stopping_ = false;
  std::thread thread_;
};

}  // namespace usbeth::emu
