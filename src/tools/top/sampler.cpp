#include "top/sampler.hpp"

#include <net/if.h>

#include <algorithm>

#include "control/client.hpp"
#include "netlink/ethtool.hpp"
#include "usbeth/error.hpp"

namespace usbeth::top {

using observe::Count;

namespace {

std::optional<Count> sum(std::optional<Count> one, std::optional<Count> other) {
  return one && other ? std::optional(*one + *other) : std::nullopt;
}

std::optional<double> ratio(std::optional<Count> count, std::optional<Count> per) {
  if (!count || per.value_or(0) == 0) return std::nullopt;
  return static_cast<double>(*count) / static_cast<double>(*per);
}

}  // namespace

std::optional<double> frames_per_urb(const observe::Traffic& traffic) {
  return ratio(frames_of(traffic), traffic.urbs);
}

std::optional<double> Reading::per_second(std::optional<Count> count) const {
  if (!count || window.seconds <= 0) return std::nullopt;
  return static_cast<double>(*count) / window.seconds;
}

std::optional<double> Reading::mbit(const observe::Traffic& traffic) const {
  const auto bytes = per_second(traffic.bytes);
  return bytes ? std::optional(*bytes * 8 / 1e6) : std::nullopt;
}

std::optional<Count> Reading::interrupts() const {
  std::optional<Count> total;
  for (const auto& cpu : window.cpus) {
    if (cpu.controller_interrupts) total = total.value_or(0) + *cpu.controller_interrupts;
  }
  return total;
}

std::optional<Count> Reading::urbs() const {
  return window.urbs ? window.urbs : sum(window.rx.urbs, window.tx.urbs);
}

std::optional<double> Reading::frames_per_urb() const {
  return ratio(sum(frames_of(window.rx), frames_of(window.tx)), urbs());
}

Count Reading::drops() const {
  Count total = 0;
  for (const auto& [place, count] : window.drops) total += count;
  return total;
}

void Sampler::attach(const std::string& interface) {
  meter_.emplace(interface);
  interface_ = interface;
  index_ = ::if_nametoindex(interface.c_str());
  port_ = meter_->target().usb_port;
  driver_ = meter_->target().usbeth
                ? "usbeth"
                : netlink::driver_info(interface).value_or(netlink::DriverInfo{"?"}).driver;
  last_ = meter_->start();
}

void Sampler::find_again() {
  meter_.reset();
  try {
    if (port_.empty()) return attach(interface_);
    for (const auto& name : observe::list_adapter_names()) {
      if (observe::find_target_or_driver(name).usb_port == port_) return attach(name);
    }
  } catch (const Error&) {
    meter_.reset();  // it has gone again
  }
}

Reading Sampler::next() {
  // The name and the index tell nothing: they pass between a kernel's interface and a TAP, and a
  // persistent TAP outlasts its driver.
  const bool changed_hands =
      meter_ && !port_.empty() &&
      meter_->target().usbeth != (std::ranges::count(control::list_running(), interface_) != 0);
  if (!meter_ || changed_hands || ::if_nametoindex(interface_.c_str()) != index_) {
    find_again();
    return {interface_};
  }
  observe::Sample now = meter_->start();
  Reading reading{interface_, driver_, meter_->window(last_, now), read_speeds(meter_->target())};
  if (auto load = load_of(reading.window, reading.speeds)) {
    const observe::HealthSample health = meter_->sample_health(0);
    load->under_voltage = health.under_voltage == true;
    load->hot = health.throttled == true;
    reading.limit = find_limit(*load);
  }
  last_ = std::move(now);
  return reading;
}

}  // namespace usbeth::top
