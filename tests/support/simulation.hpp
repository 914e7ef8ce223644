// An emulated adapter, its far end and an event loop, all on one thread and a virtual clock.
#pragma once

#include <functional>
#include <memory>
#include <vector>

#include "emu/device.hpp"
#include "emu/options.hpp"
#include "support/memory_far_end.hpp"
#include "usbeth/event_loop.hpp"
#include "usbeth/transport.hpp"

namespace usbeth::emu {

// Time passes only in run_for(), run_until(), loop().run(), and a transport's pause(), cancel()
// and control transfers (125 us each, unless a fault delays them). The last three run the device
// but not the loop.
// The loop polls real descriptors without waiting, so a socket pair can stand in for a TAP.
class Simulation : public AdapterSource {
 public:
  explicit Simulation(const Options& options);
  ~Simulation() override;

  // The loop must be loop().
  std::unique_ptr<Transport> open(EventLoop& loop) override;

  // Its run() throws if stop() is not called within ten virtual minutes.
  EventLoop& loop();
  TimePoint now() const;
  // Returns early if the loop is stopped.
  void run_for(Duration time);
  // False if `done` did not come true in time.
  bool run_until(const std::function<bool()>& done, Duration limit);
  // Calls the loop's watchers of this signal.
  void raise(int signal);

  MemoryFarEnd& far_end();
  // The cable.
  void plug(unsigned speed);
  void unplug();
  // The fault begins at once. Only this may be called from another thread.
  void inject(FaultKind kind);

  // For its counters, violations, link speed and factory address.
  const Device& device() const;
  // Every register write so far. A test may clear it.
  std::vector<RegisterWrite>& writes();

 private:
  class World;
  std::unique_ptr<World> world_;
};

}  // namespace usbeth::emu
