#include "harness.hpp"

#include <gtest/gtest.h>
#include <sys/socket.h>
#include <unistd.h>

#include <array>

#include "drivers/families.hpp"

namespace usbeth::engine {

using namespace std::chrono_literals;

Harness::Harness(const emu::Options& adapter, const Options& options,
                 const tap::Options& port_options)
    : Harness(adapter, options, unstarted, port_options) {
  start();
  if (!simulation.run_until([this] { return engine->link().up; }, 5s)) throw Error("no link");
}

Harness::Harness(const emu::Options& adapter, const Options& options, Unstarted /*tag*/,
                 const tap::Options& port_options)
    : simulation(adapter), family_(drivers::find_family(adapter.chip)), options_(options) {
  log::set_level(log::Level::error);
  std::array<int, 2> ends{};
  if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_NONBLOCK, 0, ends.data()) != 0) {
    throw_errno("socketpair");
  }
  driver_end_.reset(ends[0]);
  stack_end_.reset(ends[1]);
  for (const int end : ends) {
    const int size = 4 << 20;
    setsockopt(end, SOL_SOCKET, SO_SNDBUF, &size, sizeof size);
  }
  port.emplace(ends[0], port_options);
  watch_ = simulation.loop().watch(ends[1], EventLoop::Ready::read, [this] { drain_tap(); });
}

void Harness::start() {
  engine.emplace(simulation.loop(), source, family_, *port, options_,
                 Events{.link_changed =
                            [this](const LinkState& link) {
                              link_reports.push_back(link);
                              on_link();
                            },
                        .congested = [this] { ++congestion_reports; }});
  engine->configure({address});
}

Harness::~Harness() {
  engine.reset();
  for (const auto& violation : simulation.device().violations())
    ADD_FAILURE() << describe(violation);
}

void Harness::send(Bytes tap_packet) {
  for (int tries = 0; write(stack_end_.get(), tap_packet.data(), tap_packet.size()) < 0; ++tries) {
    if (tries == 1000) throw Error("the driver does not read its TAP");
    simulation.run_for(100us);
  }
}

std::vector<Frame> Harness::on_wire() {
  simulation.run_for(1ms);
  simulation.run_until([this] { return engine->counters().queued_frames == 0; }, 10s);
  simulation.run_for(50ms);  // for the URBs and the chip's FIFO
  return simulation.far_end().take();
}

std::vector<Frame> Harness::at_tap() {
  simulation.run_for(50ms);
  return std::exchange(received_, {});
}

bool Harness::carries_traffic() {
  on_wire();
  at_tap();
  const Frame frame = packets::raw_frame(333);
  send(packets::tap_packet(frame));
  simulation.far_end().push(frame);
  return on_wire() == std::vector<Frame>{frame} &&
         at_tap() == std::vector<Frame>{packets::tap_packet(frame)};
}

void Harness::hear_neighbour() {
  simulation.far_end().push(
      packets::from_hex("020000000002 020000000001 0806 0001 0800 06 04 0002 020000000001 c6120002"
                        "020000000002 c6120001 000000000000000000000000000000000000"));
  at_tap();
}

void Harness::drain_tap() {
  std::array<std::uint8_t, 1 << 17> buffer;
  for (ssize_t length = 0; (length = read(stack_end_.get(), buffer.data(), buffer.size())) > 0;) {
    received_.emplace_back(buffer.begin(), buffer.begin() + length);
  }
}

}  // namespace usbeth::engine
