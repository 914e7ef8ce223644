// The adapter's state from one power-on to the next: USB side, chip model and data path.
#pragma once

#include <array>
#include <memory>
#include <optional>
#include <vector>

#include "emu/chip_model.hpp"
#include "emu/endpoint.hpp"
#include "emu/receiver.hpp"
#include "emu/transmitter.hpp"
#include "emu/usb_state.hpp"

namespace usbeth::emu {

// The methods that it shares with Device are described there. Call set_time() first.
class Hardware {
 public:
  Hardware(const Options& options, FarEnd& far_end, Reporter& reporter, TimePoint now);

  const Core& core() const { return core_; }
  const UsbState& usb() const { return usb_; }
  const Link& link() const { return link_; }
  ChipState state() const;
  // It has a link, and is ready for frames.
  bool has_carrier() const { return link_.up() && settings_.rx_missing_step.empty(); }

  void set_time(TimePoint now) {
    core_.now = std::max(core_.now, now);
    core_.phy.advance(core_.now);
    if (link_ != core_.phy.link()) refresh();
    if (core_.alarm && *core_.alarm <= core_.now) ring_alarm();
  }

  ControlResult control(Setup setup, MutableBytes data);
  void bus_reset();
  void submit(Request request, bool is_in);
  void advance();
  std::optional<TimePoint> next_deadline() const;
  bool holds_far_end() const { return receiver_.holds_far_end(); }

  // Ends the chosen transfers, and tells whether there were any.
  template <typename Predicate>
  bool end_if(Predicate chosen, UsbStatus status) {
    bool any = false;
    for (Endpoint* endpoint : endpoints_) any = endpoint->end_if(chosen, status) || any;
    has_pending_work_ = has_pending_work_ || any;
    return any;
  }

  // The far end's best speed, or 0 without a cable.
  void set_partner(unsigned speed);
  // The far end sends PAUSE frames until then.
  void set_pause_flood(std::optional<TimePoint> until);
  // Begins a fault in the chip, which the reporter has counted. The host's requests end it.
  void begin_fault(FaultKind kind);
  // From now on every request fails.
  void lose_power();

 private:
  void refresh();
  void ring_alarm();
  DataFunction* current_function() const;
  void reset_endpoints();
  ControlResult standard_request(Setup setup, MutableBytes data);
  void clear_ended_faults();
  std::vector<std::uint8_t> bulk_endpoints() const;
  UsbStatus refusal_of(const Request& request, const EndpointInfo* endpoint, bool is_in);
  void do_pending_work();
  void report_link();

  Reporter& reporter_;
  Core core_;
  std::unique_ptr<ChipModel> model_;
  std::unique_ptr<DataFunction> ecm_;
  std::unique_ptr<DataFunction> ncm_;
  UsbState usb_;
  MacSettings settings_;
  Link link_;

  Endpoint bulk_in_{reporter_, reporter_.counters.bulk_in};
  Endpoint bulk_out_{reporter_, reporter_.counters.bulk_out};
  Endpoint interrupt_{reporter_, reporter_.counters.interrupt};
  // Transfers wait here during a hang, so the data path never has to ask whether there is one.
  Endpoint hung_in_{reporter_, reporter_.counters.bulk_in};
  Endpoint hung_out_{reporter_, reporter_.counters.bulk_out};
  Counters::Endpoint uncounted_;
  Endpoint refused_{reporter_, uncounted_};
  std::array<Endpoint*, 6> endpoints_{&bulk_in_, &bulk_out_, &interrupt_,
                                      &hung_in_, &hung_out_, &refused_};

  Receiver receiver_;
  Transmitter transmitter_;
  TimePoint next_report_;
  std::vector<std::uint8_t> failing_endpoints_;  // endpoints that answer with protocol errors
  std::optional<TimePoint> flooded_until_;
  bool powered_ = true;
  bool was_configured_ = false;
  bool has_pending_work_ = false;  // for advance()
};

}  // namespace usbeth::emu
