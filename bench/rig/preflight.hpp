// What can run on one adapter, found out before anything is measured.
#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>

#include "host/command_prefix.hpp"
#include "rig/plan.hpp"
#include "rig/subject.hpp"

namespace usbeth::rig {

// Throws Error, with the remedy, unless this machine's iperf3 will do. Returns its version.
std::string check_local_iperf3();

// What a step may need of this machine, the far end or the user.
enum class Need {
  usbeth,
  ping,
  ping6,
  server,
  server6,
  second_server,
  udp,
  memcached,
  tunnel,
  container,
  prefix,
  mirror,
  tcpdump,
  route,
  // Only trying shows that one of these is missing.
  typing,
  tracing
};

// Checks each thing once, when a step first needs it. The adapter must be on the kernel's driver.
class Preflight {
 public:
  Preflight(const Subject& subject, const Options& options)
      : subject_(subject), options_(options) {}

  // Why the step cannot run, and what to do about that; empty if it can.
  std::string obstacle(const Step& step);

  std::string driver_obstacle(const Step& step);
  // Makes it an obstacle to later steps.
  void rule_out(Need need, const std::string& reason) { missing_[need] = reason; }
  void rule_out(const takeover::KernelDriver& driver, const std::string& reason) {
    unfit_[&driver] = reason;
  }

  // After a change of driver: waits until the server answers as it did before. Throws Error.
  void await_server(bool ipv6) const;

  // Says each thing once.
  void warn(const std::string& text);

  const host::CommandPrefix* far() const { return far_ ? &*far_ : nullptr; }
  // Empty if it cannot be learnt.
  std::string server_version() const;

 private:
  const std::string& why_missing(Need need);
  bool has(Need need) const { return missing_.contains(need) && missing_.at(need).empty(); }
  std::string check(Need need);
  std::string check_usbeth();
  std::string check_ping(const std::string& server) const;
  std::string check_server(const std::string& server, unsigned port, bool udp);
  std::string check_memcached() const;
  std::string check_container(Via via) const;
  std::string check_prefix();
  std::string check_mirror() const;
  std::string check_route() const;

  const Subject& subject_;
  const Options& options_;
  std::map<Need, std::string> missing_;
  std::map<const takeover::KernelDriver*, std::string> unfit_;
  std::optional<host::CommandPrefix> far_;
  std::string server_version_;
  std::set<std::string> warnings_;
};

}  // namespace usbeth::rig
