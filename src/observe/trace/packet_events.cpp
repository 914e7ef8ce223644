#include "trace/packet_events.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <net/if.h>
#include <sys/ioctl.h>

#include <algorithm>
#include <utility>

#include "netlink/namespaces.hpp"
#include "usbeth/error.hpp"

namespace usbeth::trace {
namespace {

struct PacketPoint {
  Tracepoint point;
  CpuEvent::Kind kind{};
};

std::vector<PacketPoint> packet_points(const Tracepoints& tracepoints) {
  using enum CpuEvent::Kind;
  std::vector<PacketPoint> points{{{"net", "netif_rx"}, packet_queued},
                                  {{"net", "napi_gro_receive_entry"}, packet_passed},
                                  {{"net", "napi_gro_frags_entry"}, packet_passed},
                                  {{"net", "netif_receive_skb_entry"}, packet_passed},
                                  {{"net", "netif_receive_skb"}, packet_processed}};
  std::erase_if(points, [&](const PacketPoint& each) { return !tracepoints.has(each.point); });
  return points;
}

bool name_is_shared(const std::string& interface) {
  const auto has_it = [&](const std::string& path) {
    const Fd socket = netlink::open_socket_in(Fd(::open(path.c_str(), O_RDONLY | O_CLOEXEC)));
    ifreq request{};
    interface.copy(request.ifr_name, IFNAMSIZ - 1);
    return socket && io_control(socket.get(), SIOCGIFINDEX, &request) == 0;
  };
  return std::ranges::count_if(netlink::list_network_namespaces(), has_it) > 1;
}

}  // namespace

PacketEvents::PacketEvents(Tracepoints& tracepoints, std::string interface, host::SystemFiles files)
    : interface_(std::move(interface)), files_(std::move(files)) {
  std::vector<PacketPoint> points = packet_points(tracepoints);
  const char quote = interface_.find('"') == std::string::npos ? '"' : '\'';
  std::string filter = fmt::format("name == {0}{1}{0}", quote, interface_);
  if (name_is_shared(interface_)) {
    try {
      // Reading one of its counters makes the kernel pass the net_device to this function.
      const auto device = tracepoints.first_argument_of("dev_get_stats", [&] { received(); });
      // An sk_buff begins with two pointers for its list, and then the one to its device.
      const std::string fields =
          fmt::format("len=$len:u32 dev=+{}($skbaddr)", 2 * tracepoints.kernel_word_size());
      std::vector<PacketPoint> probes = points;
      for (PacketPoint& probe : probes) probe.point = tracepoints.add_probe(probe.point, fields);
      points = std::move(probes);
      filter = fmt::format("dev == {:#x}", device);
    } catch (const Error& error) {
      no_probes_ = error.what();
    }
  }
  for (const auto& [point, kind] : points) tracepoints.enable(point, kind, "len", filter);
}

std::optional<std::uint64_t> PacketEvents::received() const {
  return files_.read_number("/sys/class/net/" + interface_ + "/statistics/rx_packets");
}

std::optional<std::string> PacketEvents::warning(std::uint64_t traced) const {
  if (!no_probes_.empty()) {
    return fmt::format(
        "the packets of another network namespace's {} count too, and may spoil the delays to the "
        "stack: {}",
        interface_, no_probes_);
  }
  // A driver may count a batch of packets a moment after it has handed them over.
  constexpr std::uint64_t batch = 64;
  if (!at_start_ || at_stop_ < at_start_) return std::nullopt;
  const std::uint64_t own = at_stop_.value_or(0) - *at_start_;
  if (traced <= own + batch) return std::nullopt;
  return fmt::format(
      "{0} received {1} packets, but {2} were traced. Another network namespace may have got an "
      "interface named {0} meanwhile; if so, trace again",
      interface_, own, traced);
}

}  // namespace usbeth::trace
