#include "datapath/session.hpp"

#include <exception>
#include <utility>

#include "datapath/buffer_choice.hpp"
#include "usbeth/log.hpp"

namespace usbeth::datapath {
namespace {

template <typename Step>
bool attempt(Step step) {
  try {
    step();
    return true;
  } catch (const std::exception& error) {
    log::debug(error.what());
    return false;
  }
}

// For the calls in which a chip may throw a plain Error about its own state.
template <typename Call>
auto ask_chip(Call call) {
  try {
    return call();
  } catch (const Error& error) {
    throw Fault::from(error);
  }
}

const Options& settle_buffers(Options& options, Transport& transport, const Chip& chip) {
  if (!options.buffers) options.buffers = choose_buffer_mode(transport, chip.traits().rx_endpoint);
  return options;
}

}  // namespace

Session::Session(std::unique_ptr<Transport> transport, const ChipFamily& family, Options& options,
                 FrameSink& sink, net::SendQueue& queue, Counters& counters,
                 std::function<void()> feed)
    : transport_(std::move(transport)),
      chip_(family.make(*transport_, options.chip)),
      counters_(counters),
      feed_(std::move(feed)),
      receiver_(*transport_, *chip_, sink, settle_buffers(options, *transport_, *chip_), counters),
      transmitter_(*transport_, *chip_, queue, options, counters),
      report_(transport_->allocate(traits().link_endpoint, TransferType::interrupt,
                                   traits().link_report_size + traits().link_report_extra,
                                   TransferMemory::heap)) {}

Session::~Session() {
  // A receiver left running with nobody reading floods the network with PAUSE frames.
  const bool sound = started_ && !failed_ && attempt([this] { empty_chip(); });
  attempt([this] { halt(); });
  if (!started_ || (sound && attempt([this] { chip_->stop(); }))) return;
  // The kernel's driver would wait for a hung chip for minutes, and never reset it.
  attempt([this] {
    transport_->reset();
    chip_->stop();
  });
}

std::optional<MacAddress> Session::start() {
  link_ = {};
  started_ = true;
  const auto address = chip_->start();
  listen_for_link();
  return address;
}

void Session::configure(const MacSettings& settings) {
  const LinkState link = link_;
  const bool restart = link.up && settings.mtu != settings_.mtu;
  settings_ = settings;
  if (restart) lower_link();
  while_frames_move([&] { chip_->configure(settings); });
  if (restart) raise_link(link);
}

void Session::throw_noted_fault() {
  if (fault_) throw Fault(*std::exchange(fault_, std::nullopt));
}

void Session::while_frames_move(const std::function<void()>& access_registers) {
  if (!link_.up) return access_registers();
  // Kept from the chip's code, which would take it for a failure of its own.
  std::exception_ptr failure;
  transport_->while_waiting([this, &failure] {
    try {
      if (failure) return;
      collect();
      feed_();
    } catch (...) {
      failure = std::current_exception();
    }
  });
  try {
    access_registers();
  } catch (...) {
    failure = std::current_exception();
  }
  transport_->while_waiting({});
  if (failure) std::rethrow_exception(failure);
  throw_noted_fault();
}

void Session::service() {
  collect();
  throw_noted_fault();
  if (receiver_.out_of_step()) {
    throw Fault(Remedy::restart_mac, "the adapter sends nothing but malformed transfers",
                Activity::receiving);
  }
  if (link_in_doubt_) check_link();
}

void Session::poll() {
  {
    const Probe probe(counters_.probes, Phase::usb_poll);
    transport_->poll();
  }
  service();
}

void Session::gather_for_stream() {
  stream_seen_ = true;
  if (!link_.up || std::exchange(gathering_, true)) return;
  while_frames_move([this] { chip_->gather_for_stream(true); });
}

void Session::collect() {
  while (Transfer* transfer = transport_->reap()) {
    if (transfer == &report_) {
      listening_ = false;
      // Real adapters do this, some all day long. The link is polled anyway.
      if (report_.status == UsbStatus::babble) {
        ++counters_.report_overflows;
        continue;
      }
      note_failure(report_, Activity::reading_link);
      if (report_.status == UsbStatus::ok && report_.actual >= traits().link_report_size) {
        link_in_doubt_ |= chip_->reports_link(report_.buffer) != link_.up;
      }
    } else if (transfer->endpoint == traits().rx_endpoint) {
      if (transfer->status == UsbStatus::ok) watchdog_.note_received();
      note_failure(*transfer, Activity::receiving);
      receiver_.completed(*transfer);
    } else {
      watchdog_.note_sent();
      note_failure(*transfer, Activity::sending);
      transmitter_.completed(*transfer);
    }
  }
  receiver_.flush();
}

void Session::note_failure(const Transfer& transfer, Activity activity) {
  if (transfer.status == UsbStatus::ok) return;
  torn_ |= transfer.actual != 0 && &transfer != &report_;
  if (transfer.status == UsbStatus::cancelled) return;
  if (transfer.status == UsbStatus::stall) ++counters_.stalls;
  if (transfer.status == UsbStatus::protocol_error) ++counters_.protocol_errors;
  if (transfer.status == UsbStatus::babble) ++counters_.babbles;
  receiver_.stop();
  transmitter_.stop();
  if (!fault_ || transfer.status == UsbStatus::no_device) fault_.emplace(transfer.status, activity);
}

void Session::tick() {
  service();
  // Some chips answer every 16 ms. Asking once a tick keeps an idle driver asleep.
  listen_for_link();
  const bool stream_ended = !std::exchange(stream_seen_, false) && std::exchange(gathering_, false);
  // Some never report a link. The poll also shows a chip that no longer answers.
  const bool full_second = ++ticks_ % Watchdog::ticks_per_second == 0;
  if (full_second) check_link();
  if (!link_.up) return;
  auto verdict = Watchdog::Verdict::fine;
  while_frames_move([&] {
    if (stream_ended) chip_->gather_for_stream(false);
    if (full_second) {
      chip_->maintain();
      add_chip_counters();
    }
    verdict = watchdog_.tick(*chip_, sending(), receiver_.neighbour().is_known());
  });
  if (verdict == Watchdog::Verdict::ask_neighbour) {
    question_ = receiver_.neighbour().question_from(settings_.address);
  } else if (verdict == Watchdog::Verdict::restart_quietly) {
    ++counters_.receiver_restarts;
    const LinkState link = link_;
    lower_link();
    raise_link(link);
  }
}

void Session::read_chip_counters() {
  while_frames_move([this] { add_chip_counters(); });
}

void Session::add_chip_counters() {
  ChipCounters totals = counters_.chip.value_or(ChipCounters{});
  if (chip_->add_counters(totals)) counters_.chip = totals;
}

void Session::listen_for_link() {
  if (listening_) return;
  report_.length = report_.buffer.size();
  const UsbStatus status = transport_->submit(report_);
  if (status != UsbStatus::ok) throw Fault(status, Activity::reading_link);
  listening_ = true;
}

void Session::check_link() {
  link_in_doubt_ = false;
  LinkState found;
  while_frames_move([&] { found = ask_chip([this] { return chip_->read_link(); }); });
  if (found == link_) return;
  if (link_.up) lower_link();
  if (found.up) raise_link(found);
}

void Session::raise_link(const LinkState& link) {
  ask_chip([&] { chip_->link_up(link); });
  link_ = link;
  gathering_ = false;
  start_traffic();
}

void Session::start_traffic() {
  transmitter_.start(link_, settings_.mtu);
  receiver_.start();
}

void Session::lower_link() {
  link_ = {};
  transmitter_.stop();
  receiver_.stop();
  transport_->cancel(traits().tx_endpoint);
  ask_chip([this] { chip_->drain(); });
  transport_->cancel(traits().rx_endpoint);
  collect();
  ask_chip([this] { chip_->link_down(); });
  torn_ = false;
}

void Session::halt() {
  transmitter_.stop();
  receiver_.stop();
  // Should this fail, so does the next remedy, and a stronger one follows.
  for (const auto endpoint : endpoints()) attempt([&] { transport_->cancel(endpoint); });
  collect_while_halted();
  watchdog_.note_restart();
}

void Session::collect_while_halted() {
  collect();
  fault_.reset();
}

void Session::clear_halts() {
  // After an error the two ends of a pipe may disagree on its sequence, whichever one failed.
  for (const auto endpoint : endpoints()) transport_->clear_halt(endpoint);
  if (link_.up) start_traffic();
}

void Session::empty_chip() {
  lower_link();
  if (chip_->holds_frames_to_send()) throw Error("frames are still stuck in the chip");
}

void Session::restart_mac() {
  empty_chip();
  clear_halts();
  check_link();
}

void Session::reset_device() {
  link_ = {};
  transport_->reset();
  torn_ = false;
  start();
}

}  // namespace usbeth::datapath
