#include "netlink/network_manager.hpp"

#include <fmt/format.h>
#include <strings.h>

#include <filesystem>
#include <map>

#include "host/fields.hpp"
#include "host/process.hpp"
#include "host/system_files.hpp"
#include "host/threads.hpp"

namespace usbeth::netlink::network_manager {
namespace {

constexpr std::string_view profile_prefix = "usbeth-", copy_suffix = " (temporary)";
constexpr std::string_view copied_of_connection =
    "connection.zone,connection.mdns,connection.llmnr,connection.stable-id,ipv4.dhcp-client-id,"
    "ipv6.addr-gen-mode,ipv6.ip6-privacy,ipv6.dhcp-duid";
constexpr std::string_view copied_of_each_family =
    "method dns dns-search dns-options dns-priority addresses gateway routes route-metric "
    "route-table routing-rules ignore-auto-dns ignore-auto-routes never-default dhcp-iaid "
    "dhcp-hostname dhcp-send-hostname";

using Fields = std::map<std::string, std::string>;

// Of lines such as "GENERAL.STATE:100 (connected)".
Fields ask_nmcli(const std::string& names, const host::Argv& question) {
  host::Argv command{"nmcli", "--terse", "--escape", "no", "--fields", names};
  append(command, question);
  Fields fields;
  const std::string answer = is_running() ? host::output_if_any(command) : "";
  for (const auto line : host::lines_of(answer)) {
    const std::size_t colon = line.find(':');
    if (colon != line.npos) fields.emplace(line.substr(0, colon), line.substr(colon + 1));
  }
  return fields;
}

Fields describe_device(const Link& link) {
  Fields device =
      ask_nmcli("GENERAL.HWADDR,GENERAL.STATE,GENERAL.CON-PATH", {"device", "show", link.name});
  // In another network namespace the same name is another interface.
  if (::strcasecmp(device["GENERAL.HWADDR"].c_str(), format_mac(link.mac).c_str()) != 0) return {};
  return device;
}

// Its D-Bus path; empty if there is none.
std::string active_connection(const Link& link, bool or_connecting) {
  Fields device = describe_device(link);
  const std::string& state = device["GENERAL.STATE"];
  const bool connecting = state.find("(connecting") != state.npos;
  return state == "100 (connected)" || (or_connecting && connecting) ? device["GENERAL.CON-PATH"]
                                                                     : "";
}

// Each profile's name, with the interface that uses it, if one does.
Fields list_profiles() { return ask_nmcli("NAME,DEVICE", {"connection", "show"}); }

std::string copy_name(const std::string& tap) {
  return fmt::format("{}{}{}", profile_prefix, tap, copy_suffix);
}

void bring_up(const char* by, const std::string& profile, const std::string& interface,
              const std::stop_token& stop) {
  host::Child nmcli(
      {"nmcli", "--wait", "10", "connection", "up", by, profile, "ifname", interface});
  host::wait_until(30, [&] { return !nmcli.running() || stop.stop_requested(); });
  if (!nmcli.succeeded() && !stop.stop_requested()) throw Error(nmcli.last_error());
}

std::string ignoring_file(const MacAddress& mac) {
  return fmt::format("/run/NetworkManager/conf.d/usbeth-{}.conf", format_mac(mac));
}

}  // namespace

bool is_running() {
  return host::SystemFiles().exists("/run/NetworkManager") && host::find_process("NetworkManager");
}

bool is_connected(const Link& link) { return !active_connection(link, false).empty(); }

std::optional<Profile> active_profile(const Link& link, bool or_connecting) {
  const std::string path = active_connection(link, or_connecting);
  if (path.empty()) return std::nullopt;
  std::string names = fmt::format("connection.uuid,802-1x.eap,{}", copied_of_connection);
  for (const auto name : host::words_of(copied_of_each_family))
    names += fmt::format(",ipv4.{0},ipv6.{0}", name);
  Fields settings = ask_nmcli(names, {"connection", "show", "apath", path});
  const auto uuid = settings.extract("connection.uuid");
  if (uuid.empty()) return std::nullopt;
  Profile profile{.uuid = uuid.mapped(), .has_8021x = !settings["802-1x.eap"].empty()};
  for (auto& [name, value] : settings) {
    // Ethernet's default. A TAP's would let Wi-Fi or another port win.
    if (name.ends_with(".route-metric") && value == "-1") value = "100";
    if (!value.empty()) append(profile.ip_settings, {name, value});
  }
  return profile;
}

bool awaits_link(const Link& link, const std::string& tap) {
  return describe_device(link)["GENERAL.STATE"] == "20 (unavailable)" &&
         !list_profiles().contains(fmt::format("{}{}", profile_prefix, tap));
}

void activate(const std::string& uuid, const std::string& interface) {
  bring_up("uuid", uuid, interface, {});
}

void activate_on_tap(const std::optional<Profile>& original, const std::string& tap,
                     const std::stop_token& stop) {
  // The original is a profile too, so an empty list means that nmcli has failed.
  Fields profiles;
  const auto is_listed = [&] {
    profiles = list_profiles();
    return !profiles.empty() || !original || stop.stop_requested();
  };
  host::wait_until(10, is_listed, 0.5);
  std::string name = fmt::format("{}{}", profile_prefix, tap);
  if (!profiles.contains(name)) {
    if (!original) return;
    name = copy_name(tap);
    if (profiles.contains(name)) remove_temporary_profiles(tap);
    // It must match the TAP as usbeth made it. A lease is asked for as long as it takes.
    host::Argv command = host::split_words(
        "nmcli connection add save no type tun autoconnect no tun.mode tap tun.vnet-hdr yes "
        "ipv4.dhcp-timeout infinity");
    append(command, {"con-name", name, "ifname", tap});
    append(command, original->ip_settings);
    host::output_of(command);
  }
  bring_up("id", name, tap, stop);
}

Strings remove_temporary_profiles(const std::string& tap) {
  Strings removed;
  for (const auto& [name, device] : list_profiles()) {
    const bool is_copy = name.starts_with(profile_prefix) && name.ends_with(copy_suffix);
    if (!is_copy || (!device.empty() && name != copy_name(tap))) continue;
    host::output_of({"nmcli", "connection", "delete", "id", name});
    removed.push_back(name);
  }
  return removed;
}

bool is_ignoring(const MacAddress& mac) { return host::SystemFiles().exists(ignoring_file(mac)); }

void set_ignoring(const MacAddress& mac, bool on) {
  const std::filesystem::path file = ignoring_file(mac);
  std::error_code error;
  if (on) {
    host::make_folders(file.parent_path());
    error = host::replace_file(file, "[keyfile]\nunmanaged-devices+=mac:" + format_mac(mac) + "\n",
                               0644);
  } else {
    std::filesystem::remove(file, error);
  }
  if (error) throw Error(fmt::format("{}: {}", file.string(), error.message()));
  host::output_if_any({"nmcli", "general", "reload", "conf"});
}

}  // namespace usbeth::netlink::network_manager
