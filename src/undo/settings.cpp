// Each kind of setting has a name_of(), a read() and a write(). A new kind needs only those three.
#include <fmt/format.h>
#include <linux/rtnetlink.h>
#include <net/if.h>
#include <unistd.h>

#include <algorithm>
#include <thread>

#include "host/cpus.hpp"
#include "host/fields.hpp"
#include "host/threads.hpp"
#include "netlink/network_manager.hpp"
#include "netlink/nftables.hpp"
#include "netlink/qdisc.hpp"
#include "netlink/shaper.hpp"
#include "undo/lowered_link.hpp"
#include "undo/revert.hpp"

namespace usbeth::undo {
namespace {

using Files = host::SystemFiles;

void throw_if_failed(std::error_code error) {
  if (!error) return;
  const bool denied =
      error == std::errc::permission_denied || error == std::errc::operation_not_permitted;
  throw Error(error.message() + (denied && ::geteuid() != 0 ? "; run as root" : ""));
}

// An interface, with a socket through which to change it.
struct Interface {
  explicit Interface(const std::string& name) {
    const auto found = netlink::find_link(socket, name);
    if (!found) throw Missing("there is no such interface");
    link = *found;
  }
  netlink::Netlink socket;
  netlink::Link link;
};

std::string name_of(const FileValue& file) { return file.path; }

std::string read(const FileValue& file, const Files& files) {
  if (!files.exists(file.path)) throw Missing("this kernel does not have it");
  const auto text = files.read(file.path);
  if (!text) throw Error("it cannot be read");
  // Some files list their choices, with the present one in brackets.
  const std::size_t open = text->find('['), close = text->find(']', open);
  return close == std::string::npos ? *text : text->substr(open + 1, close - open - 1);
}

void write(const FileValue& file, const Files& files) {
  if (file.path.ends_with(ncm_receive_size) && files.locate("").empty())
    return write_while_down(interface_of(file), ncm_receive_size, file.value);
  throw_if_failed(files.write(file.path, file.value + "\n"));
}

std::string name_of(const Offload& offload) { return offload.feature + " of " + offload.interface; }

bool read(const Offload& offload, const Files& /*files*/) {
  const auto features = netlink::list_features(Interface(offload.interface).link.name);
  const auto found = features.find(offload.feature);
  if (found == features.end()) throw Missing("this kernel has no such feature");
  return found->second.changeable ? found->second.requested : found->second.active;
}

void write(const Offload& offload, const Files& /*files*/) {
  throw_if_failed(netlink::request_feature(offload.interface, offload.feature, offload.value));
}

std::string name_of(const LinkFlag& flag) {
  return (flag.flag == IFF_UP ? "the state of " : "promiscuous mode of ") + flag.interface;
}

bool read(const LinkFlag& flag, const Files& /*files*/) {
  const netlink::Link link = Interface(flag.interface).link;
  return flag.flag == IFF_UP ? link.up : (link.modes & flag.flag) != 0;
}

void write(const LinkFlag& flag, const Files& /*files*/) {
  Interface interface(flag.interface);
  interface.socket.change<ifinfomsg>(RTM_SETLINK, 0,
                                     {{.ifi_index = interface.link.index,
                                       .ifi_flags = flag.value ? flag.flag : 0,
                                       .ifi_change = flag.flag}});
}

std::string name_of(const RootQdisc& qdisc) { return "qdisc of " + qdisc.interface; }

std::optional<netlink::Qdisc> read(const RootQdisc& root, const Files& /*files*/) {
  Interface interface(root.interface);
  std::optional<netlink::Qdisc> found;
  for (const auto& qdisc : netlink::list_qdiscs(interface.socket, interface.link.index)) {
    if (!netlink::is_users_qdisc(qdisc.handle)) continue;
    if (!qdisc.root || !netlink::is_simple_qdisc(qdisc.kind)) {
      throw Error(fmt::format("its {} qdisc could not be put back afterwards", qdisc.kind));
    }
    found = {qdisc.handle, qdisc.settings};
  }
  return found;
}

void write(const RootQdisc& root, const Files& /*files*/) {
  Interface interface(root.interface);
  const int index = interface.link.index;
  // A qdisc that was there before gets its own handle again, which may be in use.
  if (!root.value || root.value->handle != 0) netlink::reset_root_qdisc(interface.socket, index);
  if (!root.value) return;
  netlink::set_root_qdisc(interface.socket, index, root.value->handle, root.value->attributes);
}

std::string name_of(const HasAddress& has) {
  return fmt::format("address {} of {}", netlink::describe(has.address), has.interface);
}

bool read(const HasAddress& has, const Files& /*files*/) {
  Interface interface(has.interface);
  return std::ranges::count(netlink::list_addresses(interface.socket, interface.link.index),
                            has.address.local, &netlink::Address::local) != 0;
}

void write(const HasAddress& has, const Files& /*files*/) {
  Interface interface(has.interface);
  const int index = interface.link.index;
  if (has.value) return netlink::add_address(interface.socket, index, has.interface, has.address);
  netlink::delete_address(interface.socket, index, has.address);
}

std::string name_of(const ThreadCores& cores) { return "the cores of " + cores.thread + "*"; }

pid_t thread_of(const ThreadCores& cores, const Files& files) {
  if (const auto thread = host::find_kernel_thread(cores.thread, files)) return *thread;
  throw Missing("there is no such thread");
}

std::vector<unsigned> read(const ThreadCores& cores, const Files& files) {
  return host::cores_of(thread_of(cores, files));
}

void write(const ThreadCores& cores, const Files& files) {
  throw_if_failed(host::set_cores(thread_of(cores, files), cores.value));
}

std::string name_of(const Unmanaged& unmanaged) {
  return "NetworkManager's use of " + format_mac(unmanaged.mac);
}

bool read(const Unmanaged& unmanaged, const Files& /*files*/) {
  return netlink::network_manager::is_ignoring(unmanaged.mac);
}

void write(const Unmanaged& unmanaged, const Files& /*files*/) {
  netlink::network_manager::set_ignoring(unmanaged.mac, unmanaged.value);
}

std::string name_of(const Masquerade& nat) {
  return fmt::format("NAT from {} to {}", nat.source, nat.destination);
}

std::string table_of(const Masquerade& nat) { return "usbeth-nat-" + nat.source; }

bool read(const Masquerade& nat, const Files& /*files*/) {
  return netlink::has_nft_table(table_of(nat));
}

void write(const Masquerade& nat, const Files& /*files*/) {
  if (!nat.value) return netlink::run_nft("delete table ip " + table_of(nat));
  netlink::run_nft(fmt::format(
      "table ip {} {{\n chain postrouting {{\n  type nat hook postrouting priority srcnat\n"
      "  ip saddr {} ip daddr {} masquerade\n }}\n}}\n",
      table_of(nat), nat.source, nat.destination));
}

// Whether the machine has that value now.
template <typename Kind>
bool holds(const Kind& setting, const Files& files) {
  return read(setting, files) == setting.value;
}

// The kernel pads masks with zeros, and writes lists of cores as ranges.
bool holds(const FileValue& file, const Files& files) {
  const auto canonical = [&path = file.path](std::string value) {
    if (path.ends_with("_list")) return host::format_cpu_mask(host::parse_cpu_list(value));
    if (path.ends_with("_cpus") || path.ends_with("affinity")) {
      std::erase(value, ',');
      return value.erase(0, value.find_first_not_of('0'));
    }
    return fmt::to_string(fmt::join(host::words_of(value), " "));
  };
  return canonical(read(file, files)) == canonical(file.value);
}

bool holds(const RootQdisc& root, const Files& files) {
  const auto now = read(root, files);
  if (!now || !root.value || root.value->handle != 0) return now == root.value;
  return netlink::only(now->attributes, {TCA_KIND}) ==
         netlink::only(root.value->attributes, {TCA_KIND});
}

template <typename Kind>
void record_present(Journal& journal, Kind setting) {
  setting.value = read(setting, journal.files());
  journal.record(Setting(std::move(setting)));
}

template <typename Kind>
void change_to(Journal& journal, const Kind& wanted) {
  if (holds(wanted, journal.files())) return;
  record_present(journal, wanted);
  if (journal.dry_run()) return;
  write(wanted, journal.files());
  // A limit on the clock takes effect a moment after it is written.
  for (int tries = 0; !holds(wanted, journal.files()); ++tries) {
    if (tries == 10) throw Error("the kernel keeps it at another value");
    std::this_thread::sleep_for(std::chrono::milliseconds(10));
  }
}

template <typename Kind>
void put_back(const Kind& before, Replay& replay) {
  try {
    if (holds(before, replay.files)) return;
    write(before, replay.files);
    replay.report.restored.push_back(name_of(before));
  } catch (const Missing&) {
    throw;
  } catch (const Error& error) {
    throw Error(fmt::format("cannot restore {}: {}", name_of(before), error.what()));
  }
}

}  // namespace

std::string describe(const Setting& setting) {
  return std::visit([](const auto& each) { return name_of(each); }, setting);
}

std::string interface_of(const Setting& setting) {
  const auto of = []<typename Kind>(const Kind& each) -> std::string {
    if constexpr (requires { each.interface; }) {
      return each.interface;
    } else if constexpr (std::same_as<Kind, FileValue>) {
      const auto parts = host::split(each.path, "/");
      if (each.path.starts_with("/sys/class/net/") && parts.size() > 4)
        return std::string(parts[3]);
      if (each.path.starts_with("/proc/sys/net/ipv") && parts.size() == 7)
        return std::string(parts[5]);
    }
    return {};
  };
  return std::visit(of, setting);
}

void change(Journal& journal, const Setting& wanted) {
  std::visit([&](const auto& each) { change_to(journal, each); }, wanted);
}

void remember(Journal& journal, const Setting& setting) {
  try {
    std::visit([&](const auto& each) { record_present(journal, each); }, setting);
  } catch (const Missing&) {
    return;
  }
}

void revert(const Setting& before, Replay& replay) {
  std::visit([&](const auto& each) { put_back(each, replay); }, before);
}

}  // namespace usbeth::undo
