// Where journals are kept, and what they are called.
#include <fmt/core.h>
#include <unistd.h>

#include <chrono>

#include "base/posix.hpp"
#include "netlink/namespaces.hpp"
#include "undo/format.hpp"

namespace usbeth::undo {

std::string runtime_folder(const host::SystemFiles& files) {
  if (::geteuid() == 0 || !files.locate("").empty()) {
    // Where OpenWrt has no /run, a new one would lie in flash, and outlast a reboot.
    return !files.exists("/run") && files.exists("/var/run") ? "/var/run/usbeth" : "/run/usbeth";
  }
  const std::string_view runtime = environment_variable("XDG_RUNTIME_DIR");
  return runtime.starts_with('/') ? fmt::format("{}/usbeth", runtime) : "";
}

// The same interface name means something else in another namespace.
std::string namespace_prefix() { return fmt::format("net{}-", netlink::this_network_namespace()); }

std::string port_journal(std::string_view port) { return fmt::format("port-{}", port); }
std::string tap_journal(std::string_view tap) {
  return namespace_prefix().append("tap-").append(tap);
}
std::string sockets_journal(std::string_view port) {
  return namespace_prefix().append("sockets-").append(port);
}
std::string settings_journal(std::string_view owner) { return namespace_prefix().append(owner); }

std::string unique_journal(std::string_view owner) {
  const auto now = std::chrono::steady_clock::now().time_since_epoch();
  return settings_journal(fmt::format("{}-{}-{}", owner, ::getpid(), now.count()));
}

bool is_port_journal(std::string_view name) { return name.starts_with(port_journal("")); }
bool is_tap_journal(std::string_view name) { return name.starts_with(tap_journal("")); }
bool is_sockets_journal(std::string_view name) { return name.starts_with(sockets_journal("")); }
bool is_settings_journal(std::string_view name) {
  return !is_port_journal(name) && !is_tap_journal(name) && !is_sockets_journal(name);
}

std::string describe_journal(std::string_view name) {
  if (is_port_journal(name)) {
    return fmt::format("the adapter on port {}", name.substr(port_journal("").size()));
  }
  if (is_sockets_journal(name)) {
    return describe_journal(port_journal(name.substr(sockets_journal("").size())));
  }
  if (is_tap_journal(name)) return fmt::format("the TAP {}", name.substr(tap_journal("").size()));
  return "system settings";
}

}  // namespace usbeth::undo
