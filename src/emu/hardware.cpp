#include "emu/hardware.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "emu/ax88179/model.hpp"
#include "emu/cdc.hpp"
#include "emu/rtl8153/model.hpp"

namespace usbeth::emu {
namespace {

std::unique_ptr<ChipModel> make_model(Core& core) {
  if (core.traits.family == Family::ax88179) return ax88179::make_model(core);
  return rtl8153::make_model(core);
}

bool any_request(const Request& /*request*/) { return true; }

}  // namespace

Hardware::Hardware(const Options& options, FarEnd& far_end, Reporter& reporter, TimePoint now)
    : reporter_(reporter),
      core_(options, reporter, now),
      model_(make_model(core_)),
      ecm_(make_cdc_ecm(core_, model_->cdc_limits())),
      ncm_(make_cdc_ncm(core_, model_->cdc_limits())),
      usb_(model_->descriptors(), core_.options.usb),
      receiver_(core_, settings_, far_end, bulk_in_),
      transmitter_(core_, settings_, far_end, bulk_out_) {
  refresh();
}

// Applies the current registers and link to the data path.
void Hardware::refresh() {
  if (link_ != core_.phy.link()) {
    link_ = core_.phy.link();
    const unsigned rate = core_.options.wire_rate.value_or(link_.speed);
    receiver_.link_changed(rate);
    transmitter_.link_changed(rate);
    model_->on_link_change();
  }
  core_.function = current_function();
  settings_ = core_.function->settings();
  transmitter_.settings_changed();
  transmitter_.set_pause(settings_.obeys_pause ? flooded_until_ : std::nullopt);
  has_pending_work_ = true;
}

void Hardware::ring_alarm() {
  core_.alarm.reset();
  model_->on_alarm();
  refresh();
}

DataFunction* Hardware::current_function() const {
  if (!usb_.in_class_configuration()) return model_.get();
  return usb_.interfaces().front().subclass == ncm_subclass ? ncm_.get() : ecm_.get();
}

ChipState Hardware::state() const {
  ChipState state{.silicon = core_.traits.name,
                  .mode = "vendor",
                  .address = settings_.address,
                  .sends_pause = settings_.sends_pause,
                  .obeys_pause = settings_.obeys_pause};
  core_.phy.describe(state);
  model_->describe(state);
  if (core_.function == ecm_.get()) state.mode = "cdc-ecm";
  if (core_.function == ncm_.get()) state.mode = "cdc-ncm";
  return state;
}

void Hardware::set_partner(unsigned speed) {
  core_.phy.set_partner(core_.now, powered_ ? std::min(speed, core_.traits.top_link) : 0);
  refresh();
}

void Hardware::set_pause_flood(std::optional<TimePoint> until) {
  flooded_until_ = until;
  refresh();
}

ControlResult Hardware::control(Setup setup, MutableBytes data) {
  if (!powered_) return {UsbStatus::no_device};
  ControlResult result{UsbStatus::stall};
  if (const bool is_vendor = (setup.request_type & 0x7f) == 0x40; !is_vendor) {
    result = standard_request(setup, data);
  } else if (reporter_.has_fault(FaultKind::control_timeout)) {
    return {UsbStatus::timeout};
  } else {
    if (model_->vendor_request(setup, data)) result = {UsbStatus::ok, data.size()};
    if (!setup.is_read()) refresh();
  }
  clear_ended_faults();
  ++reporter_.counters.control.urbs;
  reporter_.counters.control.bytes += result.length;
  return result;
}

ControlResult Hardware::standard_request(Setup setup, MutableBytes data) {
  if (const auto length = core_.function->class_request(setup, data)) {
    refresh();
    return {UsbStatus::ok, *length};
  }
  const ControlResult result = usb_.request(setup, data);
  if (usb_.take_endpoint_reset()) reset_endpoints();
  const auto endpoint = static_cast<std::uint8_t>(setup.index);
  if (setup == clear_halt_request(endpoint) && model_->clear_halt_ends_errors()) {
    std::erase(failing_endpoints_, endpoint);
  }
  end_if([&](const Request& request) { return usb_.halted(request.endpoint); }, UsbStatus::stall);
  return result;
}

void Hardware::reset_endpoints() {
  end_if(any_request, UsbStatus::cancelled);
  was_configured_ = was_configured_ || usb_.configuration() != 0;
  if (model_->clear_halt_ends_errors()) failing_endpoints_.clear();
  model_->on_configuration(usb_.in_class_configuration());
  core_.flush_usb_fifo();
  refresh();
  transmitter_.restart();
}

// The registers and the link survive: after a reset, Linux's r8152 only enables the chip again.
void Hardware::bus_reset() {
  if (!powered_) return;
  usb_.bus_reset();
  if (usb_.take_endpoint_reset()) reset_endpoints();
  core_.flush_mac_fifos();
  failing_endpoints_.clear();
  core_.end_receive_faults();
  for (const auto kind :
       {FaultKind::tx_hang, FaultKind::control_timeout, FaultKind::garbled_rx_until_reset}) {
    reporter_.cleared(kind);
  }
  clear_ended_faults();
}

void Hardware::lose_power() {
  powered_ = false;
  end_if(any_request, UsbStatus::no_device);
  usb_.bus_reset();
  core_.flush_mac_fifos();
  core_.flush_usb_fifo();
  set_partner(0);
}

// The first in each direction. That leaves out the AX88179A's extra one for priority frames.
std::vector<std::uint8_t> Hardware::bulk_endpoints() const {
  std::vector<std::uint8_t> addresses;
  for (const InterfaceInfo& interface : usb_.interfaces()) {
    for (const EndpointInfo& endpoint : interface.endpoints) {
      if (endpoint.type == TransferType::bulk && addresses.size() < 2) {
        addresses.push_back(endpoint.address);
      }
    }
  }
  return addresses;
}

void Hardware::begin_fault(FaultKind kind) {
  if (!powered_) return;
  switch (kind) {
    case FaultKind::tx_hang:
      hung_out_.take_from(bulk_out_);
      break;
    case FaultKind::rx_hang:
      hung_in_.take_from(bulk_in_);
      break;
    case FaultKind::stall:
      for (const std::uint8_t address : bulk_endpoints()) usb_.halt(address);
      end_if([&](const Request& r) { return usb_.halted(r.endpoint); }, UsbStatus::stall);
      break;
    case FaultKind::protocol_error:
      failing_endpoints_ = bulk_endpoints();
      end_if(
          [&](const Request& r) { return std::ranges::count(failing_endpoints_, r.endpoint) != 0; },
          UsbStatus::protocol_error);
      break;
    case FaultKind::corrupt_rx:
      receiver_.corrupt();
      break;
    case FaultKind::phy_off:
      model_->stop_phy();
      break;
    default:  // the others show at the host's next request
      break;
  }
  refresh();
  clear_ended_faults();
}

// The chip models end the hangs, as only they know their registers.
void Hardware::clear_ended_faults() {
  if (!reporter_.has_fault(FaultKind::tx_hang)) bulk_out_.take_from(hung_out_);
  if (!reporter_.has_fault(FaultKind::rx_hang)) bulk_in_.take_from(hung_in_);
  if (!usb_.any_halted()) reporter_.cleared(FaultKind::stall);
  if (failing_endpoints_.empty()) reporter_.cleared(FaultKind::protocol_error);
  if (core_.phy.awake()) reporter_.cleared(FaultKind::phy_off);
}

UsbStatus Hardware::refusal_of(const Request& request, const EndpointInfo* endpoint, bool is_in) {
  if (!powered_) return UsbStatus::no_device;
  // After a failed request, Linux's r8152 keeps reading right through the USB reset.
  if (was_configured_ && usb_.configuration() == 0) return UsbStatus::protocol_error;
  if (endpoint == nullptr || is_in != ((request.endpoint & 0x80) != 0)) {
    reporter_.violate(ViolationKind::bad_endpoint,
                      fmt::format("configuration {} has no {} endpoint {:#04x}",
                                  usb_.configuration(), is_in ? "IN" : "OUT", request.endpoint));
    return UsbStatus::stall;
  }
  if (std::ranges::count(failing_endpoints_, request.endpoint) != 0)
    return UsbStatus::protocol_error;
  return usb_.halted(request.endpoint) ? UsbStatus::stall : UsbStatus::ok;
}

void Hardware::submit(Request request, bool is_in) {
  has_pending_work_ = true;
  const EndpointInfo* endpoint = usb_.endpoint(request.endpoint);
  request.refusal = refusal_of(request, endpoint, is_in);
  if (request.refusal != UsbStatus::ok) {
    refused_.push(request);
  } else if (endpoint->type == TransferType::interrupt) {
    interrupt_.push(request);
  } else if (is_in) {
    (reporter_.has_fault(FaultKind::rx_hang) ? hung_in_ : bulk_in_).push(request);
  } else {
    (reporter_.has_fault(FaultKind::tx_hang) ? hung_out_ : bulk_out_).push(request);
  }
}

void Hardware::do_pending_work() {
  while (!refused_.empty()) refused_.complete(refused_.front().refusal);
  for (Endpoint* endpoint : {&bulk_in_, &hung_in_, &interrupt_}) {
    endpoint->complete_empty_requests();
  }
  if (reporter_.has_fault(FaultKind::babble) && !bulk_in_.empty()) {
    bulk_in_.complete(UsbStatus::babble);
    core_.flush_usb_fifo();
    reporter_.cleared(FaultKind::babble);
  }
  bulk_out_.stamp_new(core_.now);
}

void Hardware::report_link() {
  constexpr std::chrono::microseconds microframe{125};
  if (interrupt_.empty() || core_.now < next_report_) return;
  const Request& request = interrupt_.front();
  next_report_ = core_.now + microframe * (1 << (usb_.endpoint(request.endpoint)->interval - 1));
  if (reporter_.has_fault(FaultKind::report_overflow))
    return interrupt_.complete(UsbStatus::babble);
  const Bytes report = core_.function->link_report();
  interrupt_.complete(report.size() > request.length ? UsbStatus::babble : UsbStatus::ok,
                      report.first(std::min(report.size(), request.length)));
}

void Hardware::advance() {
  if (std::exchange(has_pending_work_, false)) do_pending_work();
  report_link();
  transmitter_.advance();
  receiver_.advance();
}

std::optional<TimePoint> Hardware::next_deadline() const {
  if (has_pending_work_) return core_.now;
  auto deadline = earliest(receiver_.deadline(), transmitter_.deadline());
  if (!interrupt_.empty()) deadline = earliest(deadline, next_report_);
  return earliest(earliest(deadline, core_.alarm), core_.phy.deadline());
}

}  // namespace usbeth::emu
