// What keeps a rate from being higher. `top`, `doctor` and the reports all ask here.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "observe/target.hpp"
#include "observe/window.hpp"

namespace usbeth::observe {

// A core that takes fewer of the controller's is full for another reason.
inline constexpr unsigned many_interrupts_a_second = 1000;

struct Load {
  struct Direction {
    double wire_pct = 0;       // of what the link can carry
    bool all_arrived = false;  // it was offered at a set rate, and kept that
  };
  struct Core {
    std::optional<unsigned> cpu;
    double busy_pct = 0;
    std::string main_use;  // see main_use()
  };

  double mbit = 0;                    // both directions together
  std::vector<Direction> directions;  // those that carry the load, as far as they are known
  Speeds speeds;
  std::optional<Core> interrupt_core;
  std::optional<Core> busiest_core;
  bool under_voltage = false;
  bool hot = false;  // so that the clock is cut
  bool paused = false;
};

struct Limit {
  // "wire", "offered", "usb2", "power", "heat", "interrupt-core", "core", "pause" or "elsewhere".
  // Empty if the load cannot tell.
  std::string_view kind;
  std::string words;  // "the interrupt's core (CPU0) is full"
};

Limit find_limit(const Load& load);

// Empty if there was too little traffic for anything to limit it. It leaves out power and heat.
std::optional<Load> load_of(const Window& window, const Speeds& speeds);

// `wire_pct` is one direction's share of what the link can carry.
bool fills_wire(double wire_pct);

// How a core spent its time, in percent of the window.
struct CoreUse {
  double busy = 0, irq = 0, softirq = 0;
  std::string process;  // the busiest
  double process_pct = 0;
};
// "interrupts", "softirq" or the process, if one of them takes half of the busy time.
std::string main_use(const CoreUse& use);

}  // namespace usbeth::observe
