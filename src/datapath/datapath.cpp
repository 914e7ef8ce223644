#include "datapath/datapath.hpp"

#include <fmt/core.h>

#include <random>
#include <utility>

namespace usbeth::datapath {
namespace {

using namespace std::chrono_literals;

// Behind a slow or stuck URB the TAP is still read this often, or its ring would drop uncounted.
constexpr Duration longest_tap_wait = 1ms;
// The longest that signals, timers and the control socket wait for the packet path.
constexpr Duration longest_turn = 10ms;

}  // namespace

template <typename Work>
void Datapath::catch_faults(Work work) {
  if (recovery_.active()) return;
  try {
    work();
  } catch (const Fault& fault) {
    recover_from(fault);
  } catch (const UsbError& error) {
    recover_from(Fault::from(error));
  }
}

Datapath::Datapath(EventLoop& loop, AdapterSource& source, const ChipFamily& family, int tap_fd,
                   const Options& options, LinkListener on_link)
    : Datapath(loop, source, family, tap_fd, nullptr, options, std::move(on_link)) {}

Datapath::Datapath(EventLoop& loop, AdapterSource& source, const ChipFamily& family,
                   FrameSink& sink, const Options& options, LinkListener on_link)
    : Datapath(loop, source, family, -1, &sink, options, std::move(on_link)) {}

Datapath::Datapath(EventLoop& loop, AdapterSource& source, const ChipFamily& family, int tap_fd,
                   FrameSink* sink, const Options& options, LinkListener on_link)
    : loop_(loop),
      source_(source),
      family_(family),
      options_(options),
      on_link_(std::move(on_link)),
      tap_(sink != nullptr ? nullptr : std::make_unique<TapPort>(tap_fd, options, counters_)),
      sink_(sink != nullptr ? *sink : *tap_),
      queue_(std::random_device()()),
      recovery_(
          loop, counters_, [this](Remedy remedy) { apply(remedy); }, [this] { pump(); }),
      tap_timer_(loop.timer([this] {
        tap_timer_running_ = false;
        pump();
      })),
      tick_timer_(loop.timer([this] { tick(); })) {
  if (tap_) tap_watch_ = loop.watch(tap_fd, EventLoop::Ready::read, [this] { pump(); });
  open();
  chip_address_ = session_->start();
  tick_timer_->start(Watchdog::tick_period);
}

void Datapath::open() {
  session_.reset();
  session_ =
      std::make_unique<Session>(source_.open(loop_), family_, options_, sink_, queue_, counters_);
  session_->transport().set_listener([this] {
    if (recovery_.active()) session_->collect_while_halted();
    catch_faults([this] { session_->service(); });
    pump();
  });
  traits_ = session_->traits();
  device_ = session_->transport().device();
}

void Datapath::configure(const MacSettings& settings) {
  if (settings_ == settings) return;
  settings_ = settings;
  catch_faults([&] { session_->configure(settings); });
  pump();
}

void Datapath::send(std::span<std::vector<std::uint8_t>> packets) {
  for (auto& packet : packets) queue_.admit(packet, loop_.now());
  counters_.tx.packets += packets.size();
  pump();
}

Counters Datapath::counters() const {
  Counters all = counters_;
  all.queue = queue_.losses();
  all.queued_frames = queue_.frames();
  return all;
}

std::optional<ChipCounters> Datapath::chip_counters() {
  catch_faults([this] { session_->read_chip_counters(); });
  return counters_.chip;
}

// Moves whatever can be moved, and arranges to be called again.
void Datapath::pump() {
  if (recovery_.active()) run_pass();
  catch_faults([this] { run_passes(); });
  rx_urbs_seen_ = counters_.rx.urbs;

  const bool sending = !recovery_.active() && session_->sending();
  if (tap_) tap_watch_->set_enabled(!sending && !tap_->gone());
  const bool spinning = options_.busy_poll && link_.up;
  if ((sending || spinning) && !std::exchange(tap_timer_running_, true)) {
    tap_timer_->start(spinning ? 0ms : longest_tap_wait);
  }
}

// One pass, or while a stream flows, pass after pass without returning to the loop.
void Datapath::run_passes() {
  const auto progress = [this] {
    return counters_.rx.urbs + counters_.tx.urbs + counters_.tx.packets;
  };
  const TimePoint until = loop_.now() + longest_turn;
  run_pass();
  while (link_.up && (pacer_.streaming() || options_.busy_poll) && loop_.now() < until) {
    // Skip the sleep when URBs are already waiting.
    const bool behind =
        session_->starved() || counters_.rx.urbs - rx_urbs_seen_ >= options_.rx_urbs;
    if (!behind && !options_.busy_poll) {
      if (options_.batch_time == 0us) break;
      session_->transport().pause(options_.batch_time);
    }
    rx_urbs_seen_ = counters_.rx.urbs;
    const std::uint64_t before = progress();
    session_->poll();
    run_pass();
    if (progress() == before && !options_.busy_poll) break;
  }
}

// During a recovery it only reads the TAP, so that drops are counted.
void Datapath::run_pass() {
  if (!recovery_.active()) publish_link(session_->link());
  const TimePoint now = loop_.now();
  if (tap_) tap_->read(queue_, now);
  if (!link_.up && queue_.frames() != 0) counters_.tx.link_down += queue_.clear();
  if (recovery_.active()) return;
  session_->send(now);
  pacer_.observe(counters_, now);
  if (pacer_.wants_gathering()) session_->gather_for_stream();
}

void Datapath::tick() {
  catch_faults([this] { session_->tick(); });
  pump();
  tick_timer_->start(Watchdog::tick_period);
}

void Datapath::publish_link(const LinkState& link) {
  if (link == link_) return;
  link_ = link;
  ++counters_.link_changes;
  link_log_.write(log::Level::info,
                  link.up ? fmt::format("link up: {} Mbit/s, {} duplex", link.mbit,
                                        link.full_duplex ? "full" : "half")
                          : "link down",
                  loop_.now());
  on_link_(link);
}

void Datapath::recover_from(const Fault& fault) {
  session_->halt();
  recovery_.begin(fault, session_->torn() ? Remedy::restart_mac : Remedy::clear_halt);
}

void Datapath::apply(Remedy remedy) {
  // Clearing a halt is too quick to be worth a change of carrier.
  if (remedy != Remedy::clear_halt) publish_link({});
  try {
    if (remedy == Remedy::clear_halt) session_->clear_halts();
    if (remedy == Remedy::restart_mac) session_->restart_mac();
    if (remedy == Remedy::reset_device) session_->reset_device();
    if (remedy == Remedy::reopen) {
      open();
      session_->start();
    }
    if (settings_) session_->configure(*settings_);
  } catch (const Error& error) {
    if (session_) session_->halt();
    // After a failed reset the transport is useless.
    if (!session_ || remedy == Remedy::reset_device) throw Fault(Remedy::reopen, error.what());
    throw Fault::from(error);
  }
}

}  // namespace usbeth::datapath
