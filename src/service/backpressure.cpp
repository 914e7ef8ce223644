#include "service/backpressure.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "usbeth/log.hpp"

namespace usbeth::service {
namespace {

using namespace std::chrono_literals;

constexpr auto shaper_period = 50ms;
constexpr double least_burst = 26000;  // two of the longest frames

double bytes_per_second(const LinkState& link) { return std::max(link.mbit, 10U) * 125000.0; }

double burst_at(double rate) { return std::max(rate / 1000, least_burst); }

netlink::ShaperRate shaper_rate(double rate) {
  return {static_cast<std::uint32_t>(rate), static_cast<std::uint32_t>(burst_at(rate))};
}

}  // namespace

double next_shaper_rate(double rate, double link_rate, double carried_rate, double queued_bytes) {
  const double burst = burst_at(std::max(rate, carried_rate));
  // With so short a queue, what the adapter took says nothing of what it could take.
  if (queued_bytes < 2 * burst) {
    // An almost empty queue may follow a stall, after which the rate must come back quickly.
    const double growth = queued_bytes < burst / 2 ? 2 : 1.1;
    return std::min(link_rate, growth * std::max(rate, carried_rate));
  }
  // This may be only the first burst of a sender that began late in the period.
  if (queued_bytes < 4 * burst) return rate;
  const double target = 4 * burst_at(carried_rate);
  constexpr double settling_seconds = 0.2;
  const double wanted = carried_rate + (target - queued_bytes) / settling_seconds;
  return std::clamp(std::max(wanted, carried_rate / 2), link_rate / 100, link_rate);
}

Backpressure::Backpressure(EventLoop& loop, netlink::Tap& tap, engine::Runner& runner)
    : tap_(tap), runner_(runner), timer_(loop.timer([this] { tick(); })) {
  // Now, while the TAP has no carrier, as the kernel may take long to load the qdiscs' modules.
  if (!add_shaper(bytes_per_second({}))) return;
  engine::attempt([this] {
    netlink::Netlink netlink(tap_.open_socket_beside());
    netlink::remove_shaper(netlink, index_);
  });
}

bool Backpressure::add_shaper(double rate) {
  // After a kill, the shaper would stay on a persistent TAP.
  return !tap_.persistent() && engine::attempt([&] {
    index_ = tap_.link().value_or(netlink::Link{}).index;
    netlink::Netlink netlink(tap_.open_socket_beside());
    netlink::add_shaper(netlink, index_, shaper_rate(rate));
  });
}

void Backpressure::tick() {
  // After a failure it looks again, and so learns whether a user has replaced the shaper.
  engine::attempt([this] {
    if (shaping_ && !adjust(*shaping_)) shaping_.reset();
  });
  if (shaping_) timer_->start(shaper_period);
}

void Backpressure::begin() {
  if (shaping_) return;
  const engine::Snapshot now = runner_.snapshot();
  const double rate = bytes_per_second(now.link);
  const bool shaped = add_shaper(rate);
  runner_.to_engine([shaped](engine::Engine& engine) { engine.set_early_backpressure(!shaped); });
  if (!shaped) return;
  log::debug("the send queue is congested, so a shaper holds the senders back");
  shaping_ = {.rate = rate, .time = now.time, .sent = now.counters.tx, .last_wait = now.time};
  timer_->start(shaper_period);
}

// Returns whether the shaper is still there.
bool Backpressure::adjust(Shaping& shaping) {
  Fd socket = tap_.open_socket_beside();
  if (!socket) return false;  // the TAP was moved out of reach
  netlink::Netlink netlink(std::move(socket));
  const auto waits = netlink::shaper_waits(netlink, index_);
  if (!waits) return false;
  const engine::Snapshot now = runner_.snapshot();
  if (now.time == shaping.time) return true;
  const std::chrono::duration<double> passed = now.time - std::exchange(shaping.time, now.time);
  const engine::TxCounters before = std::exchange(shaping.sent, now.counters.tx);
  if (std::exchange(shaping.waits, *waits) != *waits) shaping.last_wait = now.time;

  // The kernel drops what is sent during a change of qdisc, so that waits for a quiet moment.
  constexpr std::uint64_t quiet_packets = 3;
  if (now.time - shaping.last_wait >= 200ms && now.counters.queued_frames == 0 &&
      shaping.sent.packets - before.packets <= quiet_packets) {
    netlink::remove_shaper(netlink, index_);
    return false;
  }
  const double rate =
      next_shaper_rate(shaping.rate, bytes_per_second(now.link),
                       static_cast<double>(shaping.sent.bytes - before.bytes) / passed.count(),
                       static_cast<double>(now.counters.queued_bytes));
  if (std::abs(rate / shaping.rate - 1) > 0.005) {
    netlink::change_shaper(netlink, index_, shaper_rate(rate));
    shaping.rate = rate;
  }
  return true;
}

}  // namespace usbeth::service
