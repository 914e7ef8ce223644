// Release 0.1.0 kept records/port-PORT.record and records/netNAMESPACE-TAP.record, each locked
// through a file beside it, and journal/TIME-PID.netNAMESPACE, locked itself.
#include <fcntl.h>
#include <fmt/core.h>
#include <net/if.h>
#include <sys/file.h>

#include <iomanip>
#include <sstream>

#include "host/cpus.hpp"
#include "host/fields.hpp"
#include "netlink/namespaces.hpp"
#include "undo/format.hpp"

namespace usbeth::undo {
namespace {

// "default", or the kind, the handle and the kernel's own bytes, in hexadecimal.
std::optional<netlink::Qdisc> parse_old_qdisc(std::string_view value) {
  const auto words = host::words_of(value);
  if (words.size() < 2) return std::nullopt;
  std::vector<std::uint8_t> bytes;
  for (const auto word : std::span(words).subspan(2)) {
    bytes.push_back(host::number_in<std::uint8_t>(word, 16).value_or(0));
  }
  return netlink::Qdisc{host::number_in<std::uint32_t>(words[1], 16).value_or(0),
                        netlink::decode(bytes)};
}

std::optional<Setting> old_setting(const std::string& kind, const std::string& target,
                                   const std::string& name, const std::string& value) {
  const bool on = value == "on";
  if (kind == "file") return FileValue{target, value};
  if (kind == "feature") return Offload{target, name, on};
  if (kind == "promiscuous") return LinkFlag{target, IFF_PROMISC, on};
  if (kind == "qdisc") return RootQdisc{target, parse_old_qdisc(value)};
  if (kind == "irq-thread") return ThreadCores{"irq/" + target + "-", host::parse_cpu_list(value)};
  if (const auto mac = parse_mac(target); mac && kind == "unmanaged") return Unmanaged{*mac, on};
  return std::nullopt;
}

struct OldFile {
  std::string path;
  std::string lock;
  std::string journal;  // the name of the one that replaces it
  std::optional<std::vector<Change>> (*decode)(const std::string&);
  std::optional<std::int64_t> time;
};

std::vector<OldFile> list_old_files(const host::SystemFiles& files) {
  std::vector<OldFile> found;
  const std::string folder = runtime_folder(files);
  for (const auto& file : files.list(folder + "/records")) {
    if (!file.ends_with(".record")) continue;
    const std::string name = file.substr(0, file.rfind('.'));
    const std::string path = fmt::format("{}/records/{}", folder, file);
    if (is_port_journal(name)) {
      // First, as an adapter was taken before its TAP was given its settings.
      found.insert(found.begin(), {path, path + ".lock", name, decode_old_adapter_record});
    } else if (name.starts_with(namespace_prefix())) {
      found.push_back({path, path + ".lock", tap_journal(name.substr(namespace_prefix().size())),
                       decode_old_tap_record});
    }
  }
  for (const auto& file : files.list(folder + "/journal")) {
    if (!file.ends_with(fmt::format(".net{}", netlink::this_network_namespace()))) continue;
    const std::string path = fmt::format("{}/journal/{}", folder, file);
    found.push_back({path, path, settings_journal(file), decode_old_settings,
                     host::number_in<std::int64_t>(file.substr(0, file.find('-')))});
  }
  return found;
}

}  // namespace

// A last line that was cut short is left out: its change was never made.
std::optional<std::vector<Change>> decode_old_settings(const std::string& text) {
  std::vector<Change> changes;
  std::istringstream lines(text);
  for (std::string kind, target, name, value;
       lines >> kind >> std::quoted(target) >> std::quoted(name) >> std::quoted(value);) {
    const auto setting = old_setting(kind, target, name, value);
    if (!setting) return std::nullopt;
    changes.emplace_back(*setting);
  }
  return changes;
}

void convert_old_files(Report& report, const NameFilter& wanted, const host::SystemFiles& files) {
  for (const OldFile& old : list_old_files(files)) {
    if (!wanted(old.journal)) continue;
    Journal journal(old.journal, Journal::Mode::required, files);
    const Fd lock(::open(files.locate(old.lock).c_str(), O_RDWR | O_CLOEXEC));
    if ((lock && ::flock(lock.get(), LOCK_EX | LOCK_NB) != 0) || journal.busy()) {
      report.running.insert(describe_journal(old.journal));
      continue;
    }
    const auto changes = old.decode(files.read(old.path).value_or(""));
    if (!changes) {
      report_damage(report, old.path);
      continue;
    }
    try {
      for (const Change& each : *changes) journal.record(each, old.time);
      for (const auto& path : {old.lock, old.path}) ::unlink(files.locate(path).c_str());
    } catch (const Error& error) {
      report.failed.emplace_back(error.what());
    }
    journal.keep();
  }
}

}  // namespace usbeth::undo
