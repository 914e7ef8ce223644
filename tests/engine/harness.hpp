// An engine on an emulated adapter in virtual time, with a socket pair for its TAP.
#pragma once

#include <optional>
#include <vector>

#include "engine/engine.hpp"
#include "failing_source.hpp"
#include "packets/packets.hpp"
#include "support/simulation.hpp"
#include "tap/tap_port.hpp"
#include "usbeth/fd.hpp"

namespace usbeth::engine {

using packets::Frame;

class Harness {
 public:
  static constexpr MacAddress address{2, 0, 0, 0, 0, 2};

  // Waits for link.
  explicit Harness(const emu::Options& adapter, const Options& options = {},
                   const tap::Options& port_options = {});
  // Leaves start() to the caller, who then waits for link.
  static constexpr struct Unstarted {
  } unstarted{};
  Harness(const emu::Options& adapter, const Options& options, Unstarted tag,
          const tap::Options& port_options = {});
  void start();
  // Fails the test if the emulator saw a violation.
  ~Harness();

  // From the stack. It is read only once time passes, or when the socket is full.
  void send(Bytes tap_packet);
  // What reached the far end, or the stack, once all is quiet.
  std::vector<Frame> on_wire();
  std::vector<Frame> at_tap();
  // Whether a frame now crosses each way, unchanged.
  bool carries_traffic();
  // The far end sends an ARP reply, so that the driver has somebody to ask about a hang.
  void hear_neighbour();

  emu::Simulation simulation;
  FailingSource source{simulation};
  std::optional<tap::TapPort> port;
  std::optional<Engine> engine;
  std::vector<LinkState> link_reports;
  unsigned congestion_reports = 0;
  std::function<void()> on_link = [] {};

 private:
  void drain_tap();

  const ChipFamily& family_;
  Options options_;
  Fd driver_end_;
  Fd stack_end_;
  std::unique_ptr<EventLoop::Watch> watch_;
  std::vector<Frame> received_;
};

}  // namespace usbeth::engine
