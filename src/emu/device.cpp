// What outlives a power cycle: the counters, the cable, and the faults that are to come.
#include "emu/device.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <map>

#include "emu/hardware.hpp"

namespace usbeth::emu {
namespace {

// For the faults that end by themselves.
std::optional<Duration> length_of(FaultKind kind) {
  if (kind == FaultKind::unplug) return std::chrono::seconds(2);
  if (kind == FaultKind::link_flap) return std::chrono::seconds(1);
  if (kind == FaultKind::pause_flood) return std::chrono::seconds(8);
  if (kind == FaultKind::report_overflow || kind == FaultKind::control_slow) {
    return std::chrono::seconds(10);
  }
  return std::nullopt;
}

UsbDeviceInfo info_of(const Hardware& hardware) {
  const Descriptors& descriptors = hardware.usb().descriptors();
  const Options& options = hardware.core().options;
  const Descriptor& device = descriptors.device;
  return {.id = {load_le16(device, 8), load_le16(device, 10)},
          .release = load_le16(device, 12),
          .speed = options.usb,
          .port = fmt::format("0-{}", options.index + 1),  // Linux has no bus 0
          .product = descriptors.strings.at(device[15]),
          .serial = descriptors.strings.at(device[16]),
          .emulated = true};
}

}  // namespace

struct Device::Parts {
  struct Event {
    FaultKind kind;
    bool ends = false;
    bool operator==(const Event&) const = default;
  };

  Parts(Options chosen, FarEnd& wire, Callbacks callbacks, TimePoint now)
      : options(std::move(chosen)),
        far_end(wire),
        reporter(std::move(callbacks)),
        cable(options.link_speed),
        awaiting_carrier(options.faults) {
    power_on(now);
    info = info_of(*hardware);
  }

  void power_on(TimePoint now) {
    for (const FaultKind kind : all_fault_kinds) {
      if (kind != FaultKind::link_flap && kind != FaultKind::pause_flood) reporter.cleared(kind);
    }
    hardware = std::make_unique<Hardware>(options, far_end, reporter, now);
    connection = ++connections;
    requests_to_miss = hardware->core().traits.deaf_at_first ? 2 : 0;
    if (std::exchange(is_another_chip, false)) info = info_of(*hardware);
    connect_cable();
    hardware->set_pause_flood(flooded_until);
  }

  void power_off() {
    connection = 0;
    hardware->lose_power();
  }

  void connect_cable() const {
    hardware->set_partner(reporter.has_fault(FaultKind::link_flap) ? 0 : cable);
  }

  // Runs the events that are due. Returns the hardware, which a power cycle may have replaced.
  Hardware& at(TimePoint now) {
    while (!events.empty() && events.begin()->first <= now) {
      const auto [time, event] = *events.begin();
      events.erase(events.begin());
      hardware->set_time(time);
      event.ends ? end(event.kind) : begin(event.kind);
    }
    hardware->set_time(now);
    return *hardware;
  }

  void end_after(FaultKind kind, Duration length) {
    const Event event{kind, true};
    std::erase_if(events, [&](const auto& other) { return other.second == event; });
    events.emplace(hardware->core().now + length, event);
  }

  void begin(FaultKind kind) {
    reporter.injected(kind);
    const auto length = length_of(kind);
    if (!length) return hardware->begin_fault(kind);
    end_after(kind, *length);
    if (kind == FaultKind::unplug) power_off();
    if (kind == FaultKind::link_flap) connect_cable();
    if (kind == FaultKind::pause_flood) {
      flooded_until = hardware->core().now + *length;
      hardware->set_pause_flood(flooded_until);
    }
  }

  void end(FaultKind kind) {
    reporter.cleared(kind);
    if (kind == FaultKind::unplug) {
      hardware->advance();  // answers what the host has submitted meanwhile
      power_on(hardware->core().now);
    }
    if (kind == FaultKind::link_flap) connect_cable();
    if (kind == FaultKind::pause_flood) {
      flooded_until.reset();
      hardware->set_pause_flood(flooded_until);
    }
  }

  Options options;
  FarEnd& far_end;
  Reporter reporter;
  std::unique_ptr<Hardware> hardware;
  UsbDeviceInfo info;  // other threads read it, so it changes only with the chip
  bool is_another_chip = false;
  std::uint64_t connections = 0;
  std::uint64_t connection = 0;
  unsigned requests_to_miss = 0;
  unsigned cable;
  std::optional<TimePoint> flooded_until;
  std::vector<Fault> awaiting_carrier;
  std::multimap<TimePoint, Event> events;
};

Device::Device(const Options& options, FarEnd& far_end, Callbacks callbacks, TimePoint now) {
  validate(options);
  parts_ = std::make_unique<Parts>(options, far_end, std::move(callbacks), now);
}

Device::~Device() = default;

const UsbDeviceInfo& Device::info() const { return parts_->info; }
MacAddress Device::factory_mac() const { return parts_->hardware->core().traits.mac; }
Bytes Device::device_descriptor() const { return parts_->hardware->usb().descriptors().device; }
std::uint8_t Device::configuration() const { return parts_->hardware->usb().configuration(); }
const std::vector<InterfaceInfo>& Device::interfaces() const {
  return parts_->hardware->usb().interfaces();
}
std::uint64_t Device::connection() const { return parts_->connection; }
unsigned Device::link_speed() const { return parts_->hardware->link().speed; }
ChipState Device::state() const { return parts_->hardware->state(); }
const Counters& Device::counters() const { return parts_->reporter.counters; }
const std::vector<Violation>& Device::violations() const { return parts_->reporter.violations(); }

ControlResult Device::control(TimePoint now, Setup setup, MutableBytes data) {
  Hardware& hardware = parts_->at(now);
  const bool is_vendor = (setup.request_type & 0x60) == 0x40;
  if (!is_vendor || parts_->connection == 0) return hardware.control(setup, data);
  if (parts_->requests_to_miss != 0) {
    --parts_->requests_to_miss;
    return {UsbStatus::protocol_error};
  }
  ControlResult result = hardware.control(setup, data);
  if (parts_->reporter.has_fault(FaultKind::control_slow)) result.delay = std::chrono::seconds(2);
  return result;
}

UsbStatus Device::set_configuration(TimePoint now, std::uint8_t value) {
  return control(now, set_configuration_request(value), {}).status;
}

UsbStatus Device::set_alt_setting(TimePoint now, std::uint8_t interface, std::uint8_t alt_setting) {
  return control(now, set_interface_request(interface, alt_setting), {}).status;
}

UsbStatus Device::clear_halt(TimePoint now, std::uint8_t endpoint) {
  return control(now, clear_halt_request(endpoint), {}).status;
}

void Device::bus_reset(TimePoint now) {
  parts_->at(now).bus_reset();
  if (parts_->reporter.has_fault(FaultKind::garbled_rx_until_replug) && parts_->connection != 0) {
    parts_->begin(FaultKind::unplug);
  }
}

void Device::submit_in(std::uint64_t id, std::uint8_t endpoint, std::size_t length) {
  parts_->hardware->submit({id, endpoint, length}, true);
}

void Device::submit_out(std::uint64_t id, std::uint8_t endpoint, Bytes data) {
  parts_->hardware->submit({id, endpoint, data.size(), data}, false);
}

bool Device::cancel(std::uint64_t id) {
  return parts_->hardware->end_if([&](const Request& request) { return request.id == id; },
                                  UsbStatus::cancelled);
}

void Device::cancel_endpoint(std::uint8_t endpoint) {
  parts_->hardware->end_if([&](const Request& request) { return request.endpoint == endpoint; },
                           UsbStatus::cancelled);
}

void Device::plug(TimePoint now, unsigned speed) {
  parts_->at(now);
  parts_->cable = speed;
  parts_->connect_cable();
}

void Device::inject(TimePoint now, Fault fault) {
  const TimePoint start = parts_->at(now).core().now;
  parts_->events.emplace(start + fault.after, Parts::Event{fault.kind});
  parts_->at(start);
}

void Device::replug(TimePoint now, const Options& options) {
  // Long enough for a host to notice.
  constexpr std::chrono::milliseconds absence{300};
  validate(options);
  parts_->at(now);
  parts_->options = options;
  parts_->is_another_chip = true;
  parts_->power_off();
  parts_->end_after(FaultKind::unplug, absence);
}

void Device::advance(TimePoint now) {
  Hardware& hardware = parts_->at(now);
  hardware.advance();
  if (parts_->awaiting_carrier.empty() || !hardware.has_carrier()) return;
  for (const Fault& fault : std::exchange(parts_->awaiting_carrier, {})) {
    parts_->events.emplace(hardware.core().now + fault.after, Parts::Event{fault.kind});
  }
}

bool Device::holds_far_end() const { return parts_->hardware->holds_far_end(); }

std::optional<TimePoint> Device::next_deadline() const {
  const auto deadline = parts_->hardware->next_deadline();
  return parts_->events.empty() ? deadline : earliest(deadline, parts_->events.begin()->first);
}

}  // namespace usbeth::emu
