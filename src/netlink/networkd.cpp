#include "netlink/networkd.hpp"

#include <fmt/core.h>

#include <filesystem>

#include "host/fields.hpp"
#include "host/process.hpp"
#include "host/system_files.hpp"
#include "host/threads.hpp"
#include "usbeth/error.hpp"

namespace usbeth::netlink::networkd {
namespace {

namespace fs = std::filesystem;

// Of lines such as "ADMIN_STATE=configured".
std::string state_value(std::string_view folder, int index, const std::string& key) {
  const std::string text =
      host::SystemFiles().read(fmt::format("/run/systemd/netif/{}/{}", folder, index)).value_or("");
  for (const auto line : host::lines_of(text)) {
    if (line.starts_with(key + "=")) return std::string(line.substr(key.size() + 1));
  }
  return {};
}

bool is_managed(int index) {
  return state_value("links", index, "ADMIN_STATE").starts_with("configur");
}

// networkd derives it from udev's name for the port, which a TAP lacks. With another, a DHCP server
// would give out another address.
std::string iaid_of(int index) {
  const std::string client = state_value("leases", index, "CLIENTID");
  if (client.starts_with("ff") && client.size() > 10) return "0x" + client.substr(2, 8);
  return state_value("links", index, "DHCP6_CLIENT_IAID");
}

fs::path file_for(const std::string& tap, bool first) {
  return fmt::format("/run/systemd/network/{}-usbeth-{}.network", first ? "00" : "zz", tap);
}

fs::path drop_ins_of(const fs::path& file) { return file.string() + ".d"; }

// Links, and not copies, so that secrets stay where they are. Of drop-ins that share a name, the
// first of these folders wins.
void link_files(const fs::path& original, const fs::path& ours) {
  const host::SystemFiles files;
  host::make_folders(drop_ins_of(ours));
  for (const char* top : {"/etc", "/run", "/usr/local/lib", "/usr/lib", "/lib"}) {
    const fs::path folder = drop_ins_of(top / fs::path("systemd/network") / original.filename());
    for (const auto& name : files.list(folder.string())) {
      const fs::path link = drop_ins_of(ours) / name;
      if (!fs::is_symlink(link)) fs::create_symlink(folder / name, link);
    }
  }
  fs::create_symlink(original, ours);
}

}  // namespace

std::optional<Network> network_of(int index) {
  const std::string file = state_value("links", index, "NETWORK_FILE");
  if (file.empty() || !is_managed(index) || !host::find_process("systemd-network"))
    return std::nullopt;
  return Network{file, iaid_of(index)};
}

bool await_managed(int index) {
  return host::wait_until(10, [&] { return is_managed(index); }, 0.05);
}

void extend_to_tap(const Network& network, const std::string& tap, bool first) {
  withdraw_from_tap(tap);
  // An empty value clears what the original asks for.
  std::string changes = fmt::format(
      "[Match]\nMACAddress=\nPermanentMACAddress=\nPath=\nType=\nKind=\nProperty=\nDriver=\n"
      "Driver=tun\nName=\nName={}\n",
      tap);
  if (!network.iaid.empty()) changes += fmt::format("[DHCPv4]\nIAID={}\n", network.iaid);
  const fs::path ours = file_for(tap, first), last = drop_ins_of(ours) / "~usbeth.conf";
  host::make_folders(last.parent_path());
  std::error_code error = host::replace_file(last, changes, 0644);
  try {
    if (!error) fs::permissions(last, fs::perms{0644});  // whatever the umask
    if (!error) fs::permissions(last.parent_path(), fs::perms{0755});
    if (!error) link_files(network.file, ours);
  } catch (const fs::filesystem_error& failure) {
    error = failure.code();
  }
  if (error) throw Error(fmt::format("cannot write {}: {}", ours.string(), error.message()));
  host::output_of({"networkctl", "reload"});
}

bool withdraw_from_tap(const std::string& tap) {
  bool removed = false;
  for (const bool first : {true, false}) {
    for (const fs::path& path : {file_for(tap, first), drop_ins_of(file_for(tap, first))}) {
      if (std::error_code absent; !fs::exists(fs::symlink_status(path, absent))) continue;
      removed = fs::remove_all(path) != 0;
    }
  }
  if (removed) host::output_if_any({"networkctl", "reload"});
  return removed;
}

}  // namespace usbeth::netlink::networkd
