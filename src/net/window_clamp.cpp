#include "net/window_clamp.hpp"

#include <algorithm>

#include "net/acks.hpp"

namespace usbeth::net {
namespace {

// A flow that has had no backlog for this long is limited by something else, and is let go.
constexpr std::chrono::milliseconds release_time{200};

// Linux starts a packet with 64 hops, and a router takes one off.
bool is_local_tcp(Bytes frame, const Layout& layout) {
  return layout.has_tcp_header() &&
         frame[layout.network + (layout.ipv6 ? ipv6::hop_limit : ipv4::ttl)] == 64;
}

// The window scale of a SYN, if its connection may be clamped. Without SACK, a changed window would
// hide a duplicate ACK. An unknown option may sign the window, or share it between connections.
std::optional<std::uint8_t> scale_in_syn(Bytes frame, const Layout& layout) {
  enum Option : std::uint8_t { end, nop, mss, window_scale, sack, timestamps = 8, fast_open = 34 };
  constexpr std::uint8_t largest_scale = 14;
  std::optional<std::uint8_t> scale;
  bool has_sack = false;
  Bytes options = frame.first(layout.payload).subspan(layout.transport + tcp::size);
  while (!options.empty() && options[0] != end) {
    const std::uint8_t kind = options[0];
    if (kind > sack && kind != timestamps && kind != fast_open) return std::nullopt;
    if (kind != nop && (options.size() < 2 || options[1] < 2 || options[1] > options.size())) {
      return std::nullopt;
    }
    if (kind == window_scale && options[1] == 3) scale = std::min(options[2], largest_scale);
    has_sack |= kind == sack;
    options = options.subspan(kind == nop ? 1 : options[1]);
  }
  return has_sack ? scale : std::nullopt;
}

}  // namespace

void WindowClamp::set_enabled(bool on) {
  const std::scoped_lock lock(mutex_);
  enabled_ = on;
}

WindowClamp::Connection* WindowClamp::find(std::uint64_t id) {
  Set& set = sets_[id % sets_.size()];
  const auto found = std::ranges::find(set, id, &Connection::id);
  return found != set.end() ? &*found : nullptr;
}

void WindowClamp::learn(std::uint64_t id, std::optional<std::uint8_t> scale) {
  if (Connection* old = find(id)) *old = {};
  if (!scale) return;
  *std::ranges::min_element(sets_[id % sets_.size()], {}, &Connection::last_use) = {
      .id = id, .last_use = ++uses_, .scale = *scale};
}

std::optional<std::uint16_t> WindowClamp::received(Bytes frame, const Layout& layout) {
  const std::uint64_t id = connection_hash(frame, layout, seed_);
  const std::uint8_t flags = frame[layout.transport + tcp::flags];
  const std::scoped_lock lock(mutex_);
  if ((flags & tcp::syn) != 0) learn(id, scale_in_syn(frame, layout));
  if (!enabled_ || (flags & (tcp::syn | tcp::rst | tcp::acks)) != tcp::acks) return std::nullopt;
  const Connection* connection = find(id);
  if (connection == nullptr || !connection->clamped_until) return std::nullopt;

  const std::uint32_t acked = ack_number(frame, layout);
  const std::uint32_t sent = connection->sent_up_to.value_or(acked);
  const std::uint64_t on_its_way = tcp::is_after(sent, acked) ? sent - acked : 0;
  const std::uint64_t window = ((on_its_way + connection->allowance) >> connection->scale) + 1;
  if (window >= load_be16(frame, layout.transport + tcp::window)) return std::nullopt;
  return static_cast<std::uint16_t>(window);
}

bool WindowClamp::hold_back(Bytes frame, const Layout& layout, TimePoint now) {
  if (!is_local_tcp(frame, layout)) return false;
  const std::scoped_lock lock(mutex_);
  Connection* connection = find(connection_hash(frame, layout, seed_));
  if (!enabled_ || connection == nullptr || !connection->sent_up_to) return false;
  connection->clamped_until = now + release_time;
  return true;
}

void WindowClamp::sent(Bytes frame, const Layout& layout, std::size_t allowance, bool backlog,
                       TimePoint now) {
  if (!is_local_tcp(frame, layout)) return;
  const std::scoped_lock lock(mutex_);
  Connection* connection = find(connection_hash(frame, layout, seed_));
  if (connection == nullptr) return;
  // The scale and SACK hold only if both ends offer them.
  if ((frame[layout.transport + tcp::flags] & tcp::syn) != 0 && !scale_in_syn(frame, layout)) {
    *connection = {};
    return;
  }
  const auto end = static_cast<std::uint32_t>(load_be32(frame, layout.transport + tcp::sequence) +
                                              frame.size() - layout.payload);
  auto& highest = connection->sent_up_to;
  if (!highest || tcp::is_after(end, *highest)) highest = end;
  connection->allowance = static_cast<std::uint32_t>(allowance);
  connection->last_use = ++uses_;
  auto& until = connection->clamped_until;
  if (until && now > *until) until.reset();
  if (until && backlog) until = now + release_time;
}

}  // namespace usbeth::net
