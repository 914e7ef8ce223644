// A device with a scripted host.
#pragma once

#include <chrono>
#include <cstdint>
#include <functional>
#include <string>
#include <vector>

#include "emu/device.hpp"
#include "frames.hpp"
#include "support/memory_far_end.hpp"

namespace usbeth::emu::test {

using namespace std::chrono_literals;
using Frames = std::vector<Frame>;
using Kinds = std::vector<std::string>;

struct Finished {
  std::uint64_t id = 0;
  UsbStatus status = UsbStatus::ok;
  Frame data;
  TimePoint time;
};

// One essential step, and a word of the violation that its absence causes.
struct Step {
  std::string named;
  std::function<void()> take;
};

class Bench {
 public:
  explicit Bench(const Options& options);

  void run_for(Duration time);
  Frame read(Setup setup, std::size_t size);
  UsbStatus write(Setup setup, Frame data = {});

  // AX88179.
  void mac(std::uint16_t address, const Frame& data);
  Frame mac(std::uint16_t address, std::uint16_t size);
  // Realtek: the size is 1, 2 or 4.
  void pla(std::uint16_t address, std::size_t size, std::uint32_t value);
  void usb(std::uint16_t address, std::size_t size, std::uint32_t value);
  std::uint32_t pla(std::uint16_t address, std::size_t size);
  std::uint32_t usb(std::uint16_t address, std::size_t size);
  // A PHY register by its address.
  void phy(std::uint16_t address, std::uint16_t value);
  std::uint16_t phy(std::uint16_t address);
  // In the way of the chip at hand, and waits for the end.
  void reset_mac();
  // Either: a PHY register by its MII number.
  void mii(std::uint16_t number, std::uint16_t value);
  std::uint16_t mii(std::uint16_t number);

  std::vector<Step> steps();
  // Configures the device, takes every step but one, and waits for the link.
  void bring_up(std::size_t skipped = SIZE_MAX);

  std::uint64_t queue_in(std::size_t length = 32768);
  std::uint64_t queue_out(const Frame& transfer);
  // A bulk-OUT record that asks for nothing.
  Frame record(const Frame& frame) const;
  // What reaches the far end.
  Frames transmit(const Frame& transfer);
  // The bulk-IN transfers that these frames make.
  Frames receive(const Frames& frames, std::size_t length = 32768);
  Frames frames_in(const Frame& transfer) const;

  // The names of the violations so far.
  Kinds kinds() const;
  const Counters& counters() const { return device.counters(); }

  const bool is_asix;
  const std::uint8_t bulk_in = is_asix ? 0x82 : 0x81;
  const std::uint8_t bulk_out = is_asix ? 0x03 : 0x02;
  const std::uint8_t interrupt = is_asix ? 0x81 : 0x83;
  TimePoint now{1h};
  MemoryFarEnd far_end;
  std::vector<Finished> finished;
  std::vector<std::string> writes;
  Device device;

 private:
  bool is_rtl8156a() const { return device.state().silicon.starts_with("rtl8156a"); }
  std::uint32_t realtek(std::uint16_t space, std::uint16_t address, std::size_t size);
  void realtek(std::uint16_t space, std::uint16_t address, std::size_t size, std::uint32_t value);
  std::vector<Step> asix_steps();
  std::vector<Step> realtek_steps();
  std::vector<Step> rtl8156_steps();

  std::uint64_t last_id_ = 0;
  Frames outgoing_;
};

// A bench that is ready for traffic.
struct Running : Bench {
  explicit Running(const Options& options) : Bench(options) { bring_up(); }
};

}  // namespace usbeth::emu::test
