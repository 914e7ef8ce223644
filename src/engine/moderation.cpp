// Every number here is policy, found on the lab's board.
#include "engine/moderation.hpp"

#include <algorithm>
#include <utility>

namespace usbeth::engine {
namespace {

using namespace std::chrono_literals;

constexpr Duration load_window = 8ms;
// Traffic counts as requests and answers for so long after the last one.
constexpr Duration conversation_time = 25ms;

}  // namespace

// Of one window.
struct Moderation::Load {
  // Percentages of a core.
  std::int64_t engine = 0, receive = 0, port = 0;
  bool conversation = false;
  bool bulk = false;    // requests and answers are a small part of it
  bool steady = false;  // frames keep arriving
  bool large_frames = false;
  bool unmerged = false;  // the port's packets hold only a few frames each
};

bool Moderation::is_due(TimePoint now) const { return now - start_.time >= load_window; }

void Moderation::update(const LoadSample& now, TimePoint last_message) {
  const LoadSample start = std::exchange(start_, now);
  const Duration time = now.time - start.time;
  const std::uint64_t rx_frames = now.rx.frames - start.rx.frames;
  const std::uint64_t rx_bytes = now.rx.bytes - start.rx.bytes;
  const std::uint64_t tx_frames = now.tx.frames - start.tx.frames;
  const std::uint64_t tx_bytes = now.tx.bytes - start.tx.bytes;
  const std::uint64_t packets =
      now.port_packets - start.port_packets + now.tx.packets - start.tx.packets;
  const Load load{.engine = 100 * (now.engine_cpu - start.engine_cpu) / time,
                  .receive = 100 * (now.receive_cpu - start.receive_cpu) / time,
                  .port = 100 * (now.port_cpu - start.port_cpu) / time,
                  .conversation = last_message > now.time - conversation_time,
                  .bulk = rx_bytes + tx_bytes >= (now.messages - start.messages) * 150000,
                  .steady = std::cmp_greater_equal(rx_frames, time / 125us),
                  .large_frames = rx_bytes + tx_bytes >= 500 * (rx_frames + tx_frames),
                  .unmerged = 4 * packets > rx_frames + tx_frames};

  const auto percent_of_wire = [&](std::uint64_t frames, std::uint64_t bytes) {
    constexpr std::uint64_t frame_overhead = 24;  // preamble, FCS and gap
    const auto microseconds = static_cast<std::uint64_t>(time / 1us);
    return 800 * (bytes + frame_overhead * frames) / (microseconds * link_mbit_);
  };
  const auto [other_way, wire] =
      std::minmax({percent_of_wire(rx_frames, rx_bytes), percent_of_wire(tx_frames, tx_bytes)});
  wire_is_full_ = wire >= (wire_is_full_ ? 90U : 93U);
  // The other direction must not be held back either: it is full too, or has little but ACKs.
  wire_is_the_limit_ = wire_is_full_ && (other_way >= 93 || other_way < 15);
  // Merged traffic gets much cheaper in larger batches, so there the sleep makes its own slack.
  engine_has_slack_ = load.engine < 85 || (!load.unmerged && wire >= 97);

  choose_timer(load);
  choose_threads(load);
}

void Moderation::choose_timer(const Load& load) {
  const std::int64_t cpu = load.engine + load.receive;
  if (cpu < full_percent_ / 4) {
    timer_for_cpu_ = RxTimer::shortest;
    trial_pause_ = {};
  } else if (timer_for_cpu_ == RxTimer::shortest) {
    if (cpu >= full_percent_) timer_for_cpu_ = RxTimer::usual;
  } else if (timer_for_cpu_ == RxTimer::usual) {
    const bool may_gain = load.bulk || (load.large_frames && start_.time >= next_trial_);
    if (cpu >= full_percent_ && may_gain) timer_for_cpu_ = RxTimer::longest;
    if (cpu < full_percent_ / 2) timer_for_cpu_ = RxTimer::shortest;
  } else if (cpu < (load.bulk ? full_percent_ / 2 : full_percent_ * 9 / 10)) {
    // Requests that leave the core idle are waiting for the timer.
    timer_for_cpu_ = RxTimer::usual;
    trial_pause_ = std::clamp<Duration>(2 * trial_pause_, 2 * load_window, 1s);
    next_trial_ = start_.time + trial_pause_;
  }
  RxTimer for_traffic = load.steady ? RxTimer::usual : RxTimer::shortest;
  if (wire_is_full_) for_traffic = load.conversation ? RxTimer::usual : RxTimer::longest;
  rx_timer_ = std::max(timer_for_cpu_, for_traffic);
}

// Most of a merged packet's cost is its copy, which the receive thread can take. Most of a lone
// frame's is the network stack, which the port's thread can take, and merge where we cannot.
void Moderation::choose_threads(const Load& load) {
  const int full = full_percent_;
  const bool busy = load.engine + load.receive + load.port >= full / 2;
  const bool mostly_stack = load.unmerged || !load.bulk;
  const TimePoint until = start_.time + 50ms;

  // The same work costs a tenth more once it is shared.
  const bool needs_two =
      wants_receive_thread() ? load.engine + load.receive >= full * 11 / 10 : load.engine >= full;
  // A write waits while the port's thread is behind, and sending must go on meanwhile.
  if ((needs_two && (wants_port_thread() || !mostly_stack)) || load.port >= full)
    receive_thread_until_ = until;

  const bool stack_needs_a_core =
      mostly_stack &&
      (wants_port_thread() ? busy : load.engine >= (load.steady ? full * 7 / 8 : full));
  // A faster link is not filled both ways even so, and there the interrupt's core is left free.
  const bool writes_need_two =
      load.receive + load.port >= full && !wire_is_the_limit_ && link_mbit_ <= 1000;
  if (stack_needs_a_core || writes_need_two) port_thread_until_ = until;

  if (load.engine >= full || (is_short_of_cpu() && busy)) short_of_cpu_until_ = until;
}

bool Moderation::may_sleep(TimePoint now, TimePoint last_message) const {
  return wire_is_the_limit_ && engine_has_slack_ && last_message <= now - conversation_time;
}

// A busy core rests as long as it worked, so that batches grow where CPU time is scarce, and a fast
// core keeps its short delay. The next pass must come well within the send window.
Duration Moderation::sleep_after(Duration work, Duration least) const {
  // This thread then sees only part of the work, and the other's part adds to the delay.
  if (wants_receive_thread()) return std::max<Duration>(least, 700us - work);
  constexpr Duration longest_period = 1200us;
  return std::max(least, std::min(work, longest_period - work));
}

}  // namespace usbeth::engine
