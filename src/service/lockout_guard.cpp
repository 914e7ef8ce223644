#include "service/lockout_guard.hpp"

#include <fmt/format.h>

#include <random>

#include "usbeth/log.hpp"

namespace usbeth::service {
namespace {

using namespace std::chrono_literals;
using Verdict = OffloadProbe::Verdict;

struct Wording {
  const char* name;
  const char* option;
};

Wording wording_of(Offload offload) {
  if (offload == Offload::aggregation) return {"several frames in one transfer", "--tx-frames 1"};
  if (offload == Offload::checksums) return {"the chip's checksums", "--no-checksum-offload"};
  return {"the chip's TCP segmentation", "--no-tso"};
}

// Above those that Linux gives to programs by default.
std::uint16_t unused_port() {
  return static_cast<std::uint16_t>(61000 + std::random_device()() % 4000);
}

}  // namespace

LockoutGuard::LockoutGuard(EventLoop& loop, const takeover::Takeover* takeover,
                           engine::Runner& runner, OffloadSwitches* switches)
    : loop_(loop), runner_(runner), switches_(switches) {
  if (takeover == nullptr || !takeover->may_lock_out()) return;
  neighbours_.emplace(takeover->first_hops());
  if (neighbours_->hosts().empty()) neighbours_.reset();
  if (neighbours_) {
    runner_.to_engine([this](engine::Engine& engine) {
      engine.set_frame_listener([this](Bytes frame) { hear(frame); });
    });
  } else if (!takeover->tap_name().empty()) {
    log::warning("there is no gateway to probe, so only receiving is checked");
  }
  answer_timer_->start({});
}

void LockoutGuard::hear(Bytes frame) {
  const std::scoped_lock lock(mutex_);
  if (probe_) probe_->hear(frame);
  for (const auto& host : neighbours_->hosts()) {
    if (!path_) path_ = path_in(frame, host.ip);
  }
}

void LockoutGuard::stop_listening() {
  runner_.to_engine([](engine::Engine& engine) { engine.set_frame_listener({}); });
}

bool LockoutGuard::knows_path() {
  const std::scoped_lock lock(mutex_);
  return path_.has_value();
}

void LockoutGuard::await_answer() {
  constexpr auto timeout = 30s;
  const engine::Snapshot now = runner_.snapshot();
  if (!neighbours_ && now.counters.rx.frames != 0) return;
  const bool late = loop_.now() - started_ >= timeout;
  if (neighbours_ && now.link.up && neighbours_->answered()) answered_ = true;
  if (answered_ && (late || knows_path())) return try_offloads();
  // The kernel asks without an address of its own while a DHCP client has yet to get one.
  if (answered_ && ++polls_without_path_ % 4 == 0) neighbours_->start_over();
  if (!late) return answer_timer_->start(250ms);
  throw Error(fmt::format(
      "{} within {} s, so the takeover is undone",
      neighbours_ ? netlink::format_ip(neighbours_->hosts().front().ip) + " did not answer"
                  : "nothing was received",
      timeout.count()));
}

// A chip is given no tagged frame to finish.
bool LockoutGuard::is_in_use(Offload offload, const engine::Options& options) const {
  if (options.tx_frames == 1 && offload != Offload::checksums) return false;
  if (offload == Offload::aggregation) return true;
  if (!options.chip_checksums || (path_ && !path_->vlan_tags.empty())) return false;
  return offload == Offload::checksums || options.chip_segmentation;
}

void LockoutGuard::conclude(Offload offload, Verdict verdict) {
  const auto [name, option] = wording_of(offload);
  if (verdict == Verdict::unanswered) unanswered_.emplace_back(name);
  if (verdict != Verdict::faulty) return;
  log::warning(fmt::format("the uplink answers plain frames, but not with {}; driving as with {}",
                           name, option));
  switches_->rule_out(offload);
}

// The engine takes the lock for each frame, so it is never held across a call that can wait.
void LockoutGuard::try_offloads() {
  for (; !untried_.empty(); untried_.pop_front()) {
    const engine::Snapshot now = runner_.snapshot();
    if (!now.link.up) return offload_timer_->start(250ms);
    const Offload offload = untried_.front();
    std::unique_lock lock(mutex_);
    if (!is_in_use(offload, now.options)) continue;
    if (path_ && (!probe_ || probe_->offload() != offload))
      probe_.emplace(offload, *path_, unused_port());
    const Verdict verdict = path_ ? probe_->verdict() : Verdict::unanswered;
    auto question = verdict == Verdict::open ? probe_->next_question() : std::vector<net::Packet>{};
    lock.unlock();
    if (verdict == Verdict::open) {
      runner_.to_engine([question](engine::Engine& engine) { engine.send(question); });
      return offload_timer_->start(200ms);
    }
    conclude(offload, verdict);
  }
  stop_listening();
  if (unanswered_.empty()) return log::info("the uplink works both ways");
  log::info(fmt::format("the uplink answers, but ignores the probes that would try {}",
                        fmt::join(unanswered_, " and ")));
}

}  // namespace usbeth::service
