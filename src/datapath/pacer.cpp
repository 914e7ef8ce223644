#include "datapath/pacer.hpp"

#include <algorithm>

namespace usbeth::datapath {

using namespace std::chrono_literals;

void Pacer::observe(const Counters& counters, TimePoint now) {
  const Duration window = now - window_start_;
  if (window < 4ms) return;
  const Totals totals{counters.rx.frames, counters.rx.urbs, counters.tx.frames, counters.tx.urbs};
  // Policy. However fast requests and answers alternate, they come one or two to a URB.
  const auto stream = [&](std::uint64_t frames, std::uint64_t urbs, Duration widest_spacing) {
    return frames >= 3 * urbs && frames >= static_cast<std::uint64_t>(window / widest_spacing);
  };
  const std::uint64_t rx_frames = totals.rx_frames - at_start_.rx_frames;
  const std::uint64_t rx_urbs = totals.rx_urbs - at_start_.rx_urbs;
  streaming_ = stream(rx_frames, rx_urbs, 60us) || stream(totals.tx_frames - at_start_.tx_frames,
                                                          totals.tx_urbs - at_start_.tx_urbs, 60us);
  // The acknowledgements of a stream that we send can wait too.
  gathering_ = streaming_ || stream(rx_frames, rx_urbs, 250us);
  window_start_ = now;
  at_start_ = totals;
}

// Policy. A busy core rests as long as it worked, so that batches grow where CPU time is scarce,
// and a fast core keeps its short delay. The next pass must come well within the send window.
Duration Pacer::rest_after(Duration work, Duration least, bool shared) {
  constexpr Duration longest_period = 1200us;
  // This thread then sees only part of the work, and the other's part adds to the delay.
  constexpr Duration shared_period = 700us;
  return std::max(least, shared ? shared_period - work : std::min(work, longest_period - work));
}

}  // namespace usbeth::datapath
