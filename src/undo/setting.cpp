// A qdisc's value is "default", a bare kind, or the kind, handle and options of one that was
// there, the last as the kernel's own bytes in hexadecimal.
#include "undo/setting.hpp"

#include <fmt/format.h>
#include <linux/rtnetlink.h>
#include <net/if.h>
#include <unistd.h>

#include "host/cpus.hpp"
#include "host/fields.hpp"
#include "host/threads.hpp"
#include "netlink/ethtool.hpp"
#include "netlink/link.hpp"
#include "netlink/network_manager.hpp"
#include "netlink/qdisc.hpp"

namespace usbeth::undo {
namespace {

netlink::Link link_named(netlink::Netlink& netlink, const std::string& name) {
  auto link = netlink::find_link(netlink, name);
  if (!link) throw Error("there is no such interface");
  return *link;
}

std::string read_file_setting(const std::string& path, const host::SystemFiles& files) {
  const auto text = files.read(path);
  if (!text) throw Error(files.exists(path) ? "it cannot be read" : "this kernel does not have it");
  // Some files list their choices, with the present one in brackets.
  const std::size_t open = text->find('['), close = text->find(']', open);
  return close == std::string::npos ? *text : text->substr(open + 1, close - open - 1);
}

std::string read_root_qdisc(netlink::Netlink& netlink, int index) {
  std::string value = "default";
  for (const auto& qdisc : netlink::list_qdiscs(netlink, index)) {
    if (qdisc.handle == 0) continue;
    if (!qdisc.root || !netlink::is_simple_qdisc(qdisc.kind)) {
      throw Error(fmt::format("its {} qdisc could not be put back afterwards", qdisc.kind));
    }
    value = fmt::format("{} {:x} {:02x}", qdisc.kind, qdisc.handle,
                        fmt::join(netlink::encode(qdisc.settings), " "));
  }
  return value;
}

void write_root_qdisc(netlink::Netlink& netlink, int index, std::string_view value) {
  const auto words = host::words_of(value);
  if (words.empty()) throw Error("no qdisc is named");
  if (words.size() == 1 && words[0] != "default") {
    netlink::set_root_qdisc(netlink, index, 0, {netlink::text_attribute(TCA_KIND, words[0])});
    return;
  }
  netlink::reset_root_qdisc(netlink, index);
  if (words.size() == 1) return;
  std::vector<std::uint8_t> bytes;
  for (std::size_t i = 2; i < words.size(); ++i) {
    bytes.push_back(host::number_in<std::uint8_t>(words[i], 16).value_or(0));
  }
  netlink::set_root_qdisc(netlink, index, host::number_in<std::uint32_t>(words[1], 16).value_or(0),
                          netlink::decode(bytes));
}

// The kernel pads masks with zeros, and writes lists of cores as ranges.
std::string canonical_value(std::string_view path, std::string value) {
  if (path.ends_with("_list")) return host::format_cpu_mask(host::parse_cpu_list(value));
  if (path.ends_with("_cpus") || path.ends_with("affinity")) {
    std::erase(value, ',');
    return value.erase(0, value.find_first_not_of('0'));
  }
  return fmt::to_string(fmt::join(host::words_of(value), " "));
}

pid_t thread_of(const Setting& setting, const host::SystemFiles& files) {
  const auto number = host::number_in<unsigned>(setting.target).value_or(0);
  if (const auto thread = host::find_interrupt_thread(number, files)) return *thread;
  throw Error("it has none; add threadirqs to the kernel's command line, and reboot");
}

void throw_if_failed(std::error_code error) {
  if (!error) return;
  const bool denied =
      error == std::errc::permission_denied || error == std::errc::operation_not_permitted;
  throw Error(error.message() + (denied && ::geteuid() != 0 ? "; run as root" : ""));
}

}  // namespace

std::string read_setting(const Setting& setting, const host::SystemFiles& files) {
  if (setting.kind == "file") return read_file_setting(setting.target, files);
  if (setting.kind == "irq-thread") {
    return fmt::to_string(fmt::join(host::cores_of(thread_of(setting, files)), ","));
  }
  if (setting.kind == "unmanaged")
    return netlink::network_manager::is_ignoring(setting.target) ? "on" : "off";
  netlink::Netlink netlink;
  const netlink::Link link = link_named(netlink, setting.target);
  if (setting.kind == "qdisc") return read_root_qdisc(netlink, link.index);
  if (setting.kind == "promiscuous") return (link.modes & IFF_PROMISC) != 0 ? "on" : "off";
  const auto features = netlink::list_features(setting.target);
  const auto found = features.find(setting.name);
  if (found == features.end()) throw Error("this kernel has no such feature");
  const netlink::Feature& feature = found->second;
  return (feature.changeable ? feature.requested : feature.active) ? "on" : "off";
}

void write_setting(const Setting& setting, const host::SystemFiles& files) {
  if (setting.kind == "file") {
    throw_if_failed(files.write(setting.target, setting.value + "\n"));
    return;
  }
  if (setting.kind == "irq-thread") {
    throw_if_failed(
        host::set_cores(thread_of(setting, files), host::parse_cpu_list(setting.value)));
    return;
  }
  const bool on = setting.value == "on";
  if (setting.kind == "unmanaged") {
    netlink::network_manager::set_ignoring(setting.target, on);
    return;
  }
  netlink::Netlink netlink;
  const netlink::Link link = link_named(netlink, setting.target);
  if (setting.kind == "feature") {
    throw_if_failed(netlink::request_feature(setting.target, setting.name, on));
  } else if (setting.kind == "qdisc") {
    write_root_qdisc(netlink, link.index, setting.value);
  } else if (setting.kind == "promiscuous") {
    const unsigned others = link.modes & ~unsigned{IFF_PROMISC};
    netlink::change_link(netlink, link.index, {.modes = on ? others | IFF_PROMISC : others});
  } else {
    throw Error("this version of usbeth does not know that kind of setting");
  }
}

bool holds(const Setting& setting, const host::SystemFiles& files) {
  const std::string now = read_setting(setting, files);
  if (setting.kind == "file") {
    return canonical_value(setting.target, now) == canonical_value(setting.target, setting.value);
  }
  return now == setting.value || now.starts_with(setting.value + " ");
}

bool setting_exists(const Setting& setting, const host::SystemFiles& files) {
  if (setting.kind == "file") return files.exists(setting.target);
  if (setting.kind == "irq-thread") return files.exists("/proc/irq/" + setting.target);
  if (setting.kind == "unmanaged") return true;
  netlink::Netlink netlink;
  return netlink::find_link(netlink, setting.target).has_value();
}

std::string describe(const Setting& setting) {
  if (setting.kind == "file") return setting.target;
  if (setting.kind == "irq-thread") return "the thread of interrupt " + setting.target;
  if (setting.kind == "unmanaged") return "NetworkManager's charge of " + setting.target;
  if (setting.kind == "promiscuous") return "promiscuous mode of " + setting.target;
  return fmt::format("{} of {}", setting.name.empty() ? setting.kind : setting.name,
                     setting.target);
}

}  // namespace usbeth::undo
