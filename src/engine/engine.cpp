// The pass, and what leads to one. The thread waits in its loop until URBs have finished, the port
// has packets, or a timer or a command is due. Whatever may move frames goes through
// handle_event().
#include "engine/engine.hpp"

#include <exception>
#include <utility>

namespace usbeth::engine {

using namespace std::chrono_literals;

// One pass: reap, split, write, read, pack, submit. Returns whether finished URBs are left over.
bool Engine::run_once(Cause cause) {
  const bool more = reap();
  const bool received = traffic_ && traffic_->receiver.batch_size() != 0;
  if (received) receive();  // splits the URBs into frames, and writes those to the port

  // A write may have caused an answer. Otherwise the loop says when a watched port has packets.
  const TimePoint now = loop_.now();
  if (received || cause != Cause::usb || !port_is_watched_)
    outbox_.read(port_, now, state_ == State::running);
  if (!reported_link_.up && !link_.up) counters_.tx.link_down += outbox_.queue().clear();

  if (state_ == State::running && !fault_) {
    traffic_->transmitter.send(now);  // packs URBs from the queue, and submits them
    traffic_->receiver.submit();
  }
  return more;
}

void Engine::handle_event(Cause cause, const std::function<void()>& work) {
  const TimePoint began = loop_.now();
  const std::uint64_t urbs_before = counters_.rx.urbs;
  try {
    if (work && is_working()) work();
    while (run_once(cause)) check_faults_and_link();
    check_faults_and_link();
    if (state_ == State::running) moderate();
    if (is_working()) report_link(link_);
  } catch (const Fault& fault) {
    recover_from(fault);
  } catch (const UsbError& error) {
    recover_from(Fault::from(error));
  }
  watch_port(cause);
  if (options_.busy_poll) time_not_spinning_ += loop_.now() - began;
  if (cause == Cause::usb && state_ == State::running) sleep_for_batch(began, urbs_before);
}

// Takes finished URBs, up to a full batch of received ones. Returns whether it stopped there.
bool Engine::reap() {
  if (!adapter_) return false;
  const Probe probe(counters_.probes, Phase::usb_poll);
  while (Transfer* transfer = adapter_->transport().reap()) {
    if (transfer->endpoint == traits_.rx_endpoint) {
      note_failure(*transfer, Activity::receiving);
      if (traffic_ && transfer->status == UsbStatus::ok) {
        watchdog_.note_received();
        traffic_->receiver.add(*transfer);
        if (traffic_->receiver.batch_is_full()) return true;
        continue;
      }
    } else if (transfer->endpoint == traits_.tx_endpoint) {
      note_failure(*transfer, Activity::sending);
      watchdog_.note_sent();
      if (traffic_) traffic_->transmitter.completed(*transfer);
    } else if (transfer->status == UsbStatus::babble) {
      // Real adapters do this, some all day long. The link is polled anyway.
      ++counters_.report_overflows;
    } else {
      note_failure(*transfer, Activity::reading_link);
      link_hint_ = adapter_->link_reported_in(*transfer);
    }
    adapter_->idle_urbs(transfer->endpoint).push_back(transfer);
  }
  return false;
}

void Engine::note_failure(const Transfer& transfer, Activity activity) {
  if (transfer.status == UsbStatus::ok) return;
  if (transfer.actual != 0 && activity != Activity::reading_link)
    mildest_remedy_ = Remedy::restart_mac;
  if (transfer.status == UsbStatus::cancelled) return;
  if (transfer.status == UsbStatus::stall) ++counters_.stalls;
  if (transfer.status == UsbStatus::protocol_error) ++counters_.protocol_errors;
  if (transfer.status == UsbStatus::babble) ++counters_.babbles;
  if (is_working() && (!fault_ || transfer.status == UsbStatus::no_device))
    fault_.emplace(transfer.status, activity);
}

void Engine::receive() {
  Receiver& receiver = traffic_->receiver;
  for (std::size_t urb = 0; urb < receiver.batch_size(); ++urb) {
    const std::span<const RxFrame> frames = receiver.split(urb);
    if (options_.arp_probes && traits_.held_frames_are_a_guess) neighbour_.learn(frames);
    if (!listener_) continue;
    for (const RxFrame& frame : frames) listener_(frame.bytes);
  }
  // A routed sender may grow its window by the number of ACKs, not by the bytes (RFC 3465). It gets
  // them all, unless the CPU is what limits it.
  const Moderation& moderation = traffic_->moderation;
  const bool may_thin_acks =
      moderation.is_short_of_cpu() || outbox_.queue().last_routed_tcp() < loop_.now() - 2s;
  receiver.write(moderation.wants_receive_thread(), may_thin_acks);
}

void Engine::wait_for_receive_thread() const {
  if (!traffic_ || !traffic_->receiver.thread_has_urbs()) return;
  traffic_->receiver.wait_for_thread();
  port_timer_->start({});  // to submit those URBs again
}

// After URBs were cancelled. What they had received is still delivered.
void Engine::finish_transfers() {
  for (bool more = true; more;) {
    more = reap();
    if (traffic_ && traffic_->receiver.batch_size() != 0) receive();
  }
  end_traffic();
}

void Engine::check_faults_and_link() {
  if (fault_) throw Fault(*std::exchange(fault_, std::nullopt));
  if (traffic_ && traffic_->receiver.out_of_step()) {
    throw Fault(Remedy::restart_mac, "the adapter sends nothing but malformed transfers",
                Activity::receiving);
  }
  if (is_working() && std::exchange(link_hint_, std::nullopt) == !link_.up) check_link();
}

void Engine::moderate() {
  const TimePoint now = loop_.now();
  outbox_.set_rate(traffic_->transmitter.window());
  if (outbox_.is_congested(now) && now >= next_congestion_report_) {
    next_congestion_report_ = now + 100ms;
    events_.congested();
  }

  Moderation& moderation = traffic_->moderation;
  if (!moderation.is_due(now)) return;
  moderation.update(sample_load(), outbox_.queue().last_message());
  const bool wanted = moderation.wants_port_thread();
  if (std::exchange(port_thread_wanted_, wanted) != wanted) events_.port_thread_wanted(wanted);
  while_frames_move([&] { adapter_->chip().set_rx_timer(moderation.rx_timer()); });
}

LoadSample Engine::sample_load() const {
  return {.time = loop_.now(),
          .engine_cpu = options_.busy_poll ? time_not_spinning_ : loop_.cpu_time(),
          .receive_cpu = receive_thread_ ? receive_thread_->cpu_time() : Duration(),
          .port_cpu = port_.cpu_time(),
          .rx = counters_.rx,
          .tx = counters_.tx,
          .port_packets = traffic_ ? traffic_->receiver.port_packets() : port_.counters().packets,
          .messages = outbox_.queue().messages()};
}

// The sleep comes after the work, never before it, so a frame on a quiet link is handled at once.
void Engine::sleep_for_batch(TimePoint began, std::uint64_t urbs_before) {
  if (options_.busy_poll || options_.batch_time == 0us) return;
  const TimePoint now = loop_.now();
  if (!traffic_->moderation.may_sleep(now, outbox_.queue().last_message())) return;
  const bool behind = traffic_->transmitter.starved() ||
                      counters_.rx.urbs - urbs_before >= options_.rx_urbs * 3 / 4;
  if (!behind)
    adapter_->transport().pause(traffic_->moderation.sleep_after(now - began, options_.batch_time));
}

// While a URB is on its way out, its completion is the next moment at which a few more packets
// could be sent. So once the port has woken the thread in vain, it is no longer watched.
void Engine::watch_port(Cause cause) {
  const bool sending = traffic_ && traffic_->transmitter.sending();
  const bool in_vain = cause == Cause::port && outbox_.queue().frames() != 0;
  port_is_watched_ = port_.fd() >= 0 &&
                     (!sending || outbox_.read_budget_spent() || (port_is_watched_ && !in_vain));
  if (port_watch_) port_watch_->set_enabled(port_is_watched_);
  // Behind a slow or stuck URB the port is still read, or it would drop packets uncounted. And the
  // receive thread does not say when it has finished.
  if ((port_is_watched_ || !sending || port_.fd() < 0) &&
      !(traffic_ && traffic_->receiver.thread_has_urbs()))
    return;
  if (const TimePoint now = loop_.now(); port_timer_due_ <= now + 500us) {
    port_timer_->start(2ms);
    port_timer_due_ = now + 2ms;
  }
}

// A register access blocks the loop, so the transport runs passes as it waits.
void Engine::while_frames_move(const std::function<void()>& access_registers) {
  if (state_ != State::running) return access_registers();
  // Kept from the chip's code, which would take it for a failure of its own.
  std::exception_ptr failure;
  adapter_->transport().while_waiting([this, &failure] {
    try {
      while (!failure && run_once(Cause::other)) {
      }
    } catch (...) {
      failure = std::current_exception();
    }
  });
  try {
    access_registers();
  } catch (...) {
    failure = std::current_exception();
  }
  adapter_->transport().while_waiting({});
  if (failure) std::rethrow_exception(failure);
  if (fault_) throw Fault(*std::exchange(fault_, std::nullopt));
}

void Engine::configure(const MacSettings& settings) {
  if (settings_ == settings) return;
  const std::optional<MacSettings> before = std::exchange(settings_, settings);
  const LinkState link = link_;
  const bool restart = link.up && before && before->mtu != settings.mtu;
  if (restart) mildest_remedy_ = Remedy::restart_mac;  // should a recovery be under way
  handle_event(Cause::other, [&] {
    if (restart) lower_link();
    while_frames_move([&] { adapter_->chip().configure(settings); });
    if (restart) raise_link(link);
  });
}

void Engine::set_offloads(const Options& options) {
  options_.chip_checksums = options.chip_checksums;
  options_.chip_segmentation = options.chip_segmentation;
  options_.tx_frames = options.tx_frames;
}

void Engine::send(std::span<const std::vector<std::uint8_t>> packets) {
  for (const auto& packet : packets) outbox_.queue().admit(packet, loop_.now());
  counters_.tx.packets += packets.size();
  handle_event(Cause::other);
}

void Engine::refresh_chip_counters() {
  handle_event(Cause::other, [this] { while_frames_move([this] { add_chip_counters(); }); });
}

Counters Engine::counters() const {
  wait_for_receive_thread();
  Counters all = counters_;
  all.port = port_.counters();
  all.queue = outbox_.queue().losses();
  all.queued_frames = outbox_.queue().frames();
  all.queued_bytes = outbox_.queue().bytes();
  return all;
}

Snapshot Engine::snapshot() const {
  return {link(), options_, traits_, device_, chip_address_, counters(), recoveries(), loop_.now()};
}

}  // namespace usbeth::engine
