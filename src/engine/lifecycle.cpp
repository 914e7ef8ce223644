// Every change of the engine's State.
//
//   absent -> starting -> no_link <-> running
//      ^         ^           |           |
//      +---- recovering <----+-----------+   (a Fault; the milder remedies lead straight back)
#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "engine/engine.hpp"

namespace usbeth::engine {
namespace {

// For the calls in which a chip may throw a plain Error about its own state.
template <typename Call>
auto ask_chip(Call call) {
  try {
    return call();
  } catch (const Error& error) {
    throw Fault::from(error);
  }
}

bool is_transient(const Error& error) {
  const auto* usb = dynamic_cast<const UsbError*>(&error);
  return usb != nullptr ? is_worth_retrying(*usb) : dynamic_cast<const Fault*>(&error) != nullptr;
}

}  // namespace

Engine::Engine(EventLoop& loop, AdapterSource& source, const ChipFamily& family, Port& port,
               const Options& options, Events events)
    : loop_(loop),
      source_(source),
      family_(family),
      port_(port),
      options_(options),
      events_(std::move(events)),
      recovery_(
          loop, counters_, [this](Remedy remedy) { apply(remedy); },
          [this] { handle_event(Cause::other); }),
      port_timer_(loop.timer([this] {
        port_timer_due_ = {};
        handle_event(Cause::other);
      })),
      tick_timer_(loop.timer([this] { tick(); })) {
  if (port.fd() >= 0) {
    port_watch_ =
        loop.watch(port.fd(), EventLoop::Ready::read, [this] { handle_event(Cause::port); });
  }
  if (!options.receive_cpus.empty()) {
    receive_thread_ = std::make_unique<ReceiveThread>(
        [this](std::size_t waiting) { return traffic_->receiver.deliver(waiting); },
        options.receive_cpus);
  }
  // Recovery runs only once the adapter has started, so a failure here would end the program.
  for (int tries_left = 2; state_ != State::no_link; --tries_left) {
    try {
      open();
    } catch (const Error& error) {
      close();
      if (tries_left == 0 || !is_transient(error)) throw;
      log::warning(fmt::format("{}; trying again", error.what()));
    }
  }
  tick_timer_->start(Watchdog::tick_period);
}

void Engine::open() {
  close();
  adapter_ = std::make_unique<Adapter>(source_.open(loop_), family_, options_);
  adapter_->transport().set_listener([this] { handle_event(Cause::usb); });
  device_ = adapter_->transport().device();
  watchdog_ = {};
  start_chip();
}

void Engine::start_chip() {
  state_ = State::starting;
  link_ = {};
  mildest_remedy_ = Remedy::clear_halt;
  traits_ = adapter_->traits();
  chip_address_ = adapter_->chip().start();
  traits_ = adapter_->traits();  // with the MTU of that revision
  adapter_->listen_for_link();
  state_ = State::no_link;
}

void Engine::close() {
  if (!adapter_) return;
  // A receiver left running with nobody reading floods the network with PAUSE frames.
  const bool healthy = is_working() && attempt([this] { empty_chip(); });
  attempt([this] { halt(); });
  adapter_->stop(healthy);
  end_traffic();
  adapter_.reset();
  link_ = {};
  state_ = State::absent;
}

void Engine::tick() {
  if (is_working() && wanted_link_ != options_.chip.link) {
    options_.chip.link = wanted_link_;
    try {
      apply(Remedy::reopen);
    } catch (const Fault& fault) {
      recovery_.begin(fault, Remedy::reopen);
    }
  }
  handle_event(Cause::other, [this] { watch_chip(); });
  tick_timer_->start(Watchdog::tick_period);
}

void Engine::watch_chip() {
  // Some chips answer every 16 ms. Asking once a tick keeps an idle driver asleep.
  adapter_->listen_for_link();
  // Some never report a link. The poll also shows a chip that no longer answers.
  const bool full_second = ++ticks_ % Watchdog::ticks_per_second == 0;
  if (full_second) check_link();
  if (state_ != State::running) return;
  auto verdict = Watchdog::Verdict::fine;
  while_frames_move([&] {
    if (full_second) {
      adapter_->chip().maintain();
      add_chip_counters();
    }
    verdict =
        watchdog_.tick(adapter_->chip(), traffic_->transmitter.sending(), neighbour_.is_known());
  });
  if (verdict == Watchdog::Verdict::send_arp_probe) {
    const MacAddress own = settings_.value_or(MacSettings{}).address;
    outbox_.queue().admit(neighbour_.arp_probe_from(own), loop_.now());
    ++counters_.tx.packets;
  } else if (verdict == Watchdog::Verdict::restart_quietly) {
    ++counters_.receiver_restarts;
    const LinkState link = link_;
    lower_link();
    raise_link(link);
  }
}

void Engine::add_chip_counters() {
  ChipCounters totals = counters_.chip.value_or(ChipCounters{});
  if (adapter_->chip().add_counters(totals)) counters_.chip = totals;
}

void Engine::check_link() {
  LinkState found;
  while_frames_move([&] { found = ask_chip([this] { return adapter_->chip().read_link(); }); });
  if (found == link_) return;
  if (link_.up) {
    ++counters_.link_losses;
    lower_link();
  }
  if (found.up) raise_link(found);
}

void Engine::raise_link(const LinkState& link) {
  ask_chip([&] { adapter_->chip().link_up(link); });
  link_ = link;
  start_traffic();
}

void Engine::start_traffic() {
  const unsigned mtu = settings_.value_or(MacSettings{}).mtu;
  // NOLINTNEXTLINE(modernize-make-unique): the parts cannot be moved, so they are made in place
  traffic_.reset(new Traffic{{*adapter_, port_, receive_thread_.get(), options_, counters_},
                             {*adapter_, outbox_.queue(), options_, link_.mbit, mtu, counters_},
                             {link_.mbit, options_.receive_cpus.size() == 1, sample_load()}});
  state_ = State::running;
  traffic_->receiver.submit();
}

void Engine::end_traffic() {
  if (traffic_) traffic_->receiver.wait_for_thread();
  traffic_.reset();
}

void Engine::lower_link() {
  state_ = State::no_link;
  link_ = {};
  adapter_->transport().cancel(traits_.tx_endpoint);
  ask_chip([this] { adapter_->chip().drain(); });
  adapter_->transport().cancel(traits_.rx_endpoint);
  finish_transfers();
  ask_chip([this] { adapter_->chip().link_down(); });
  mildest_remedy_ = Remedy::clear_halt;
}

void Engine::empty_chip() {
  lower_link();
  if (adapter_->chip().holds_frames_to_send()) throw Error("frames are still stuck in the chip");
}

// Called after the pass, so that a restart for a new MTU keeps the carrier.
void Engine::report_link(const LinkState& link) {
  if (link == reported_link_) return;
  reported_link_ = link;
  ++counters_.link_changes;
  link_log_.write(log::Level::info,
                  link.up ? fmt::format("link up: {} Mbit/s, {} duplex", link.mbit,
                                        link.full_duplex ? "full" : "half")
                          : "link down",
                  loop_.now());
  loop_.set_busy_poll(options_.busy_poll && link.up);
  events_.link_changed(link);
}

void Engine::halt() {
  state_ = State::recovering;
  fault_.reset();
  adapter_->cancel_all();
  finish_transfers();
  watchdog_.note_restart();
}

void Engine::recover_from(const Fault& fault) {
  halt();
  recovery_.begin(fault, mildest_remedy_);
}

// Throws Fault if the remedy fails.
void Engine::apply(Remedy remedy) {
  remedy = std::max(remedy, mildest_remedy_);
  // Clearing a halt is too quick to be worth a change of carrier.
  if (remedy != Remedy::clear_halt) report_link({});
  try {
    switch (remedy) {
      case Remedy::clear_halt:
        adapter_->clear_halts();
        state_ = State::no_link;
        if (link_.up) start_traffic();
        break;
      case Remedy::restart_mac:
        empty_chip();
        adapter_->clear_halts();
        // First, as the MTU may have changed meanwhile, which needs the link down.
        if (settings_) adapter_->chip().configure(*settings_);
        return check_link();
      case Remedy::reset_device:
        link_ = {};
        adapter_->transport().reset();
        start_chip();
        break;
      case Remedy::reopen:
        open();
    }
    if (settings_) while_frames_move([this] { adapter_->chip().configure(*settings_); });
  } catch (const Error& error) {
    if (adapter_) halt();
    // After a failed reset the transport is useless.
    if (!adapter_ || remedy == Remedy::reset_device) throw Fault::without_transport(error);
    throw Fault::from(error);
  }
}

}  // namespace usbeth::engine
