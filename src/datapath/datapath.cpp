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
      queue_(std::random_device()()),
      tap_writer_(sink != nullptr ? nullptr
                                  : std::make_unique<TapWriter>(tap_fd, options, counters_)),
      sink_(sink != nullptr ? *sink : *tap_writer_),
      recovery_(
          loop, counters_, [this](Remedy remedy) { apply(remedy); }, [this] { pump(); }),
      tap_timer_(loop.timer([this] {
        tap_timer_running_ = false;
        catch_faults([this] { session_->receiver().flush(); });
        pump();
      })),
      tick_timer_(loop.timer([this] { tick(); })) {
  if (tap_writer_) {
    tap_reader_.emplace(tap_fd, counters_);
    tap_watch_ = loop.watch(tap_fd, EventLoop::Ready::read, [this] { pump(); });
  }
  options_.asks_neighbour &= sink == nullptr;
  options_.trusts_checksums &= options.chip_checksums;
  open_and_start_patiently();
  tick_timer_->start(Watchdog::tick_period);
}

Datapath::~Datapath() {
  if (session_ && recovery_.active()) session_->give_up();
}

// A failure here would end the program, as recovery runs only once the adapter has started.
void Datapath::open_and_start_patiently() {
  for (int tries_left = 2;; --tries_left) {
    try {
      chip_address_ = open_and_start();
      return;
    } catch (const UsbError& error) {
      if (tries_left == 0 || !is_worth_retrying(error)) throw;
      log::warning(fmt::format("{}; trying again", error.what()));
    } catch (const Fault& fault) {
      if (tries_left == 0) throw;
      log::warning(fmt::format("{}; trying again", fault.what()));
    }
    if (session_) session_->give_up();  // so that it resets the adapter
  }
}

std::optional<MacAddress> Datapath::open_and_start() {
  session_.reset();
  session_ = std::make_unique<Session>(source_.open(loop_), family_, options_, sink_, queue_,
                                       counters_, [this] { feed(loop_.now()); });
  session_->transport().set_listener([this] {
    if (recovery_.active()) session_->collect_while_halted();
    catch_faults([this] { session_->service(); });
    pump();
  });
  device_ = session_->transport().device();
  const auto address = session_->start();
  traits_ = session_->traits();
  return address;
}

void Datapath::configure(const MacSettings& settings) {
  if (settings_ == settings) return;
  settings_ = settings;
  settle();
  if (tap_writer_) tap_writer_->set_promiscuous(settings.promiscuous);
  catch_faults([&] { session_->configure(settings); });
  pump();
}

void Datapath::set_link_options(const LinkOptions& link) {
  link_options_changed_ |= std::exchange(options_.chip.link, link) != link;
}

void Datapath::set_offloads(const Options& options) {
  options_.chip_checksums = options.chip_checksums;
  options_.chip_segmentation = options.chip_segmentation;
  options_.tx_frames = options.tx_frames;
  options_.coalesce_tcp = options.coalesce_tcp;
  options_.coalesce_udp = options.coalesce_udp;
  settle();
  if (tap_writer_) tap_writer_->set_merging(options_);
  if (session_) session_->transmitter().set_offloads(options_);
}

void Datapath::set_frame_listener(std::function<void(Bytes)> listener) {
  settle();
  if (tap_writer_) tap_writer_->set_listener(std::move(listener));
}

void Datapath::send(std::span<std::vector<std::uint8_t>> packets) {
  for (auto& packet : packets) queue_.admit(packet, loop_.now());
  counters_.tx.packets += packets.size();
  pump();
}

// Before this thread looks at anything that the delivery thread may be using.
void Datapath::settle() const {
  if (session_) session_->receiver().settle();
}

Probes& Datapath::probes() {
  settle();
  return counters_.probes;
}

bool Datapath::uses_io_uring() const {
  settle();
  return tap_writer_ && tap_writer_->uses_io_uring();
}

Counters Datapath::counters() const {
  settle();
  Counters all = counters_;
  all.queue = queue_.losses();
  all.queued_frames = queue_.frames();
  return all;
}

void Datapath::refresh_chip_counters() {
  catch_faults([this] { session_->read_chip_counters(); });
}

// Moves whatever can be moved, and arranges to be called again.
void Datapath::pump() {
  if (recovery_.active()) run_pass();
  catch_faults([this] { run_passes(); });
  rx_urbs_seen_ = counters_.rx.urbs;

  const bool sending = !recovery_.active() && session_->sending();
  const bool delivering = !recovery_.active() && session_->receiver().delivering();
  if (tap_reader_) tap_watch_->set_enabled(!sending && !tap_reader_->gone());
  const bool spinning = options_.busy_poll && link_.up;
  if ((sending || delivering || spinning) && !std::exchange(tap_timer_running_, true)) {
    tap_timer_->start(spinning ? 0ms : longest_tap_wait);
  }
}

// One pass, or while a stream flows, pass after pass without returning to the loop.
void Datapath::run_passes() {
  const auto progress = [this] {
    return counters_.rx.urbs + counters_.tx.urbs + counters_.tx.packets;
  };
  TimePoint began = loop_.now();
  const TimePoint until = began + longest_turn;
  run_pass();
  while (link_.up && (pacer_.streaming() || options_.busy_poll) && loop_.now() < until) {
    // Skip the sleep when URBs are already waiting.
    const bool behind =
        session_->starved() || counters_.rx.urbs - rx_urbs_seen_ >= options_.rx_urbs;
    if (!behind && !options_.busy_poll) {
      if (options_.batch_time == 0us) break;
      session_->transport().pause(Pacer::rest_after(loop_.now() - began, options_.batch_time,
                                                    session_->receiver().delivering()));
    }
    began = loop_.now();
    rx_urbs_seen_ = counters_.rx.urbs;
    const std::uint64_t before = progress();
    session_->poll();
    run_pass();
    if (progress() == before && !options_.busy_poll && !session_->receiver().delivering()) break;
  }
}

void Datapath::run_pass() {
  const TimePoint now = loop_.now();
  if (recovery_.active()) return feed(now);
  publish_link(session_->link());
  feed(now);
  pacer_.observe(counters_, now);
  if (options_.delivery_thread && pacer_.streaming() && load_.wants_reading(now)) {
    load_.read(now, session_->receiver().cpu_time());
  }
  session_->receiver().share_work(pacer_.streaming() && load_.overloaded());
  if (pacer_.wants_gathering()) session_->gather_for_stream();
}

// During a recovery it only reads the TAP, so that drops are counted.
void Datapath::feed(TimePoint now) {
  if (tap_reader_) tap_reader_->read(queue_, now);
  if (!link_.up && queue_.frames() != 0) counters_.tx.link_down += queue_.clear();
  if (!recovery_.active()) session_->send(now);
}

void Datapath::tick() {
  try {
    if (!recovery_.active() && std::exchange(link_options_changed_, false)) apply(Remedy::reopen);
  } catch (const Fault& fault) {
    recovery_.begin(fault, Remedy::reopen);
  }
  catch_faults([this] {
    session_->tick();
    if (auto question = session_->take_question(); !question.empty()) send({&question, 1});
  });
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
    if (remedy == Remedy::reopen) open_and_start();
    if (settings_) session_->configure(*settings_);
  } catch (const Error& error) {
    if (session_) session_->halt();
    // After a failed reset the transport is useless.
    if (!session_ || remedy == Remedy::reset_device) throw Fault::without_transport(error);
    throw Fault::from(error);
  }
}

}  // namespace usbeth::datapath
