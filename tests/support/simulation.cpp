#include "support/simulation.hpp"

#include <algorithm>
#include <stdexcept>
#include <utility>

#include "emu/port.hpp"
#include "emu/wire.hpp"
#include "support/virtual_loop.hpp"

namespace usbeth::emu {

using namespace std::chrono_literals;

// A base of its own, because the port needs these while it is constructed.
struct Surroundings {
  MemoryFarEnd far_end;
  std::vector<RegisterWrite> writes;
  TimePoint time = TimePoint(1h);
};

class Simulation::World final : public Surroundings, public Port, public VirtualLoop {
 public:
  explicit World(const Options& options)
      : Port(options, far_end,
             {.wrote = [this](const RegisterWrite& write) { writes.push_back(write); }}, time) {}

  using Port::unlocked_device;

  TimePoint now() const override { return time; }

  void wait(Duration span) override {
    const TimePoint end = time + span;
    while (time < end) move_to(earliest(service(), end));
    service();
  }

  void run() override {
    run_until([] { return false; }, 10min);
    if (!was_stopped_) throw std::runtime_error("the loop was not stopped in ten virtual minutes");
  }

  void stop() override { stop_requested_ = true; }

  bool run_until(const std::function<bool()>& done, Duration limit) {
    const TimePoint end = time + limit;
    for (;;) {
      const auto device_due = service();
      const bool called = !stop_requested_ && turn();
      was_stopped_ = std::exchange(stop_requested_, false);
      if (done()) return true;
      if (was_stopped_ || time >= end) return false;
      // Callbacks take time, or one that is always ready would stop the clock.
      move_to(called ? time + 1us : earliest(earliest(device_due, next_timer()), end));
    }
  }

 private:
  void wake() override {}
  void round_trip() override { wait(125us); }
  void move_to(std::optional<TimePoint> next) { time = std::max(time, *next); }

  bool stop_requested_ = false;
  bool was_stopped_ = false;
};

Simulation::Simulation(const Options& options) : world_(std::make_unique<World>(options)) {}
Simulation::~Simulation() = default;

std::unique_ptr<Transport> Simulation::open(EventLoop& loop) { return world_->open(loop); }
EventLoop& Simulation::loop() { return *world_; }
TimePoint Simulation::now() const { return world_->now(); }

void Simulation::run_for(Duration time) {
  run_until([] { return false; }, time);
}

bool Simulation::run_until(const std::function<bool()>& done, Duration limit) {
  return world_->run_until(done, limit);
}

void Simulation::raise(int signal) { world_->raise(signal); }
MemoryFarEnd& Simulation::far_end() { return world_->far_end; }
void Simulation::plug(unsigned speed) { world_->unlocked_device().plug(now(), speed); }
void Simulation::unplug() { world_->unlocked_device().plug(now(), 0); }

void Simulation::inject(FaultKind kind) {
  // The virtual clock is not for other threads to read, and the device keeps the latest time.
  world_->with_device([&](Device& device) { device.inject(TimePoint{}, {kind}); });
}

const Device& Simulation::device() const { return world_->unlocked_device(); }
std::vector<RegisterWrite>& Simulation::writes() { return world_->writes; }

}  // namespace usbeth::emu
