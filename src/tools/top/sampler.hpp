// What `usbeth top` shows: the rig's own windows, one after another.
#pragma once

#include <optional>
#include <string>

#include "observe/limit.hpp"
#include "observe/meter.hpp"

namespace usbeth::top {

struct Reading {
  std::string interface;
  std::string driver;  // empty while the adapter has none, and the window is then empty too
  observe::Window window;
  observe::Speeds speeds;
  observe::Limit limit;  // empty while there is hardly any traffic

  // Each is empty where its counter is missing.
  std::optional<double> per_second(std::optional<observe::Count> count) const;
  std::optional<double> mbit(const observe::Traffic& traffic) const;
  std::optional<observe::Count> interrupts() const;
  std::optional<observe::Count> urbs() const;
  std::optional<double> frames_per_urb() const;
  observe::Count drops() const;
};

std::optional<double> frames_per_urb(const observe::Traffic& traffic);

// Follows an adapter through takeovers and replugs.
class Sampler {
 public:
  // Throws Error if there is no such interface.
  explicit Sampler(const std::string& interface) { attach(interface); }

  // Since the last call, with no gap.
  Reading next();

 private:
  void attach(const std::string& interface);
  void find_again();

  std::optional<observe::Meter> meter_;
  observe::Sample last_;
  std::string interface_;
  std::string port_;
  std::string driver_;
  unsigned index_ = 0;
};

}  // namespace usbeth::top
