#include "lab/far_host.hpp"

#include <fcntl.h>
#include <sched.h>
#include <sys/mount.h>
#include <unistd.h>

#include "lab/files.hpp"
#include "lab/process.hpp"
#include "usbeth/error.hpp"

namespace usbeth::lab {
namespace {

constexpr const char* far_set_up = R"(
  command -v iperf3 >/dev/null || { echo "iperf3 is missing" >&2; exit 1; }
  for which in default wire; do
    echo 0 2>/dev/null >/proc/sys/net/ipv6/conf/$which/accept_dad || true
  done
  ip link set lo up
  ip link set wire address "$1" up
  ip address add "$2" dev wire
  ip address add "$3" dev wire nodad
  ip route add default via "${4%/*}"
)";

// TCP runs on the host's clock here, by which the board is many times slower than by its own. So
// its timers are kept from firing, and its bursts from shrinking with the rate.
// preload/far_acks.cpp has the reason for the large receive buffer.
constexpr const char* pc_set_up = R"(
  for family in -4 -6; do
    ip $family route show dev wire | while read -r route; do
      ip $family route change ${route% linkdown*} dev wire congctl lock cubic rto_min 2s
    done
  done
  tcp=/proc/sys/net/ipv4/tcp
  echo 0 >${tcp}_early_retrans
  echo 16 >${tcp}_min_tso_segs
  echo 1 >${tcp}_no_metrics_save
  echo 4096 8388608 8388608 >${tcp}_rmem
  [ ! -e ${tcp}_backlog_ack_defer ] || echo 0 >${tcp}_backlog_ack_defer
)";

constexpr const char* backpressure_set_up = R"(
  ip link set wire txqueuelen 64
  tc qdisc replace dev wire root pfifo limit 100000
)";

constexpr const char* long_ring_set_up = R"(
  ip link set wire txqueuelen 20000
  echo 4096 131072 131072 >/proc/sys/net/ipv4/tcp_wmem
)";

constexpr const char* start_servers = R"(
  for port in 5201 5202; do
    while :; do iperf3 --server --port $port || sleep 1; done >/dev/null 2>&1 &
  done
  # bench skips what needs these two, if the host lacks them.
  PATH=$PATH:$5/usr/bin LD_LIBRARY_PATH=$5/usr/lib/x86_64-linux-gnu \
    memcached --user=root --port=5203 --threads=1 >/dev/null 2>&1 &
  ip link add usbeth-vxlan up type vxlan id 1 dstport 5204 2>/dev/null &&
    ip address add 198.19.254.2/30 dev usbeth-vxlan || true
)";

}  // namespace

FarHost::FarHost(const Network& network, const Board* board, bool jumbo) : board_(board) {
  if (::unshare(CLONE_NEWNET) < 0) throw_errno("cannot make a network namespace for the far end");
  namespace_.reset(::open("/proc/self/ns/net", O_RDONLY | O_CLOEXEC));
  if (!namespace_) throw_errno("cannot open the far end's network namespace");
  tap_.emplace("wire", netlink::TapOptions{.backpressure = board != nullptr});
  wire_ = emu::make_tap_far_end(Fd(::fcntl(tap_->fd(), F_DUPFD_CLOEXEC, 0)));

  std::string script = far_set_up;
  if (board != nullptr) {
    script.append(pc_set_up).append(has_backpressure() ? backpressure_set_up : long_ring_set_up);
  }
  if (jumbo) script += "ip link set wire mtu 9194\n";
  script += start_servers;
  const pid_t set_up = spawn(
      [&] {
        ::setsid();
        redirect(STDIN_FILENO);
        enter();
        return execute({"sh", "-ec", script, "sh", network.far_mac, network.far_ipv4,
                        network.far_ipv6, network.guest_ipv4, beside_this_program("far")});
      },
      {fd()});
  if (wait_for_exit(set_up) != 0) {
    throw Error("cannot set up the far end: run scripts/build to install what the lab needs");
  }
}

void FarHost::enter() const {
  if (::setns(fd(), CLONE_NEWNET) < 0) throw_errno("cannot enter the far end's namespace");
  ::close(fd());
  if (board_ != nullptr) board_->preload_for_far_end();
  // A container may forbid these mounts, and few programs need them.
  if (::unshare(CLONE_NEWNS) == 0 &&
      ::mount(nullptr, "/", nullptr, MS_REC | MS_SLAVE, nullptr) == 0) {
    ::mount("proc", "/proc", "proc", MS_NOSUID | MS_NODEV | MS_NOEXEC, nullptr);
    ::mount("sysfs", "/sys", "sysfs", MS_NOSUID | MS_NODEV | MS_NOEXEC, nullptr);
  }
}

}  // namespace usbeth::lab
