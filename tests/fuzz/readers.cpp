#include <fmt/core.h>
#include <sys/mman.h>
#include <unistd.h>

#include <filesystem>
#include <fstream>

#include "doctor/snapshot.hpp"
#include "drivers/families.hpp"
#include "emu/fault.hpp"
#include "emu/options.hpp"
#include "host/argv.hpp"
#include "host/cpus.hpp"
#include "host/interrupts.hpp"
#include "host/net_counters.hpp"
#include "report/report.hpp"
#include "result/file.hpp"
#include "service/unit_file.hpp"
#include "targets.hpp"
#include "trace/capture_file.hpp"
#include "undo/format.hpp"
#include "usb/selection.hpp"
#include "usbeth/encoding.hpp"
#include "usbeth/error.hpp"
#include "usbeth/log.hpp"

namespace usbeth::fuzz {
namespace {

std::string text_of(Bytes bytes) { return {bytes.begin(), bytes.end()}; }

Seeds seeds_of(std::initializer_list<std::string_view> texts) {
  Seeds seeds;
  for (const std::string_view text : texts) seeds.emplace_back(text.begin(), text.end());
  return seeds;
}

// Error is how bad input is refused. Any other exception ends the run.
template <typename Read>
bool accepted(Read read) {
  try {
    read();
    return true;
  } catch (const Error&) {
    return false;
  }
}

// The same path each time.
std::string file_holding(Bytes content) {
  static const Fd file(::memfd_create("input", 0));
  require(::ftruncate(file.get(), 0) == 0 &&
          ::pwrite(file.get(), content.data(), content.size(), 0) >= 0);
  return fmt::format("/proc/self/fd/{}", file.get());
}

// In the working directory: a machine with an adapter, whose files of free text are that one.
host::SystemFiles machine_of(const std::string& file) {
  for (const char* name :
       {"proc/stat", "proc/timer_list", "proc/net/snmp", "proc/net/snmp6", "proc/net/softnet_stat",
        "sys/devices/system/cpu/online", "proc/interrupts", "live-facts.txt",
        "sys/class/thermal/thermal_zone0/temp", "sys/bus/usb/devices/2-1/bos_descriptors",
        "sys/bus/usb/devices/2-1/quirks", "sys/bus/usb/devices/2-1/product"}) {
    const auto path = std::filesystem::path("machine") / name;
    std::filesystem::create_directories(path.parent_path());
    std::filesystem::remove(path);
    std::filesystem::create_symlink(file, path);
  }
  for (const auto& [name, text] : {std::pair{"idVendor", "0bda"},
                                   {"idProduct", "8153"},
                                   {"speed", "480"},
                                   {"busnum", "2"},
                                   {"devnum", "2"}}) {
    std::ofstream(fmt::format("machine/sys/bus/usb/devices/2-1/{}", name)) << text;
  }
  return host::SystemFiles("machine");
}

}  // namespace

void captures(Bytes input) {
  accepted([&] { trace::read_capture(file_holding(input)); });
}

Seeds capture_seeds() {
  Seeds seeds =
      seeds_of({"ffff8800 1000 S Bo:2:002:2 -115 64 = 00112233\nffff8800 1100 C Bo:2:002:2 0 64 >\n"
                "ffff8900 1200 S Ci:2:002:0 s c0 05 e610 0100 0004 4 <\n",
                " <idle>-0 [000] d.h. 5.000100: xhci_urb_giveback: 2-1 ep1in-bulk: urb "
                "00000000aabbccdd pipe 3221258880 slot 1 length 64/32768 sgs 0/0 stream 0 "
                "flags 00010200\n"});
  seeds.push_back(packets::from_hex(
      "d4c3b2a1 02000400 00000000 00000000 ffff0000 dc000000 01000000 00000000 40000000 40000000"
      "0100000000000000 53 03 02 02 0200 2d 3e 0100000000000000 00000000 8dffffff 40000000 00000000"
      "0000000000000000 00000000 00000000 00000000 00000000"));
  return seeds;
}

void results(Bytes input) {
  result::Result loaded;
  if (!accepted([&] { loaded = result::from_text(text_of(input)); })) return;
  const std::string saved = result::to_text(loaded);
  require(result::to_text(result::from_text(saved)) == saved);
  const auto format = static_cast<report::Format>(input.size() % 5);
  accepted([&] { report::make_report({{"input", loaded}}, {.format = format}); });
}

void texts(Bytes input) {
  const std::string text = text_of(input);
  const std::string file = file_holding(input);
  static const host::SystemFiles machine = machine_of(file);
  const auto table = host::parse_interrupts(text);
  for (const auto& row : table.rows) table.busiest_cpu(row);
  host::parse_cpu_list(text);
  host::read_cpu_times(machine);
  host::read_stack_counters(machine);
  undo::other_version_of(text);
  accepted([&] { service::check_unit_file(service::parse_unit_file(text), false); });
  service::split_unit_options(text);
  require(!doctor::examine(machine, doctor::load_live_facts(machine), drivers::families()).empty());
  // With the right checksum, or nothing would get past it.
  if (const auto entries = undo::decode(undo::with_heading(text))) {
    require(undo::decode(encode(*entries)).has_value());
  }
  require(printable(to_utf8(text)).find('\x1b') == std::string::npos);
  accepted([&] { emu::parse_burst(text); });
  accepted([&] { emu::parse_fault(text); });
  accepted([&] { usb::parse_usb_id(text); });
  accepted([&] { host::split_words(text); });
  if (text.find('\0') == std::string::npos) {
    require(host::split_words(host::quote(text)) == Strings{text});
  }
}

Seeds text_seeds() {
  const std::string record =
      undo::encode({{.change = undo::TakenAdapter{.network = netlink::NetworkState{}}}});
  return seeds_of(
      {std::string_view(record).substr(record.find('\n') + 1),
       "  CPU0 CPU1\n 46: 10 0 BRCM STB PCIe MSI 524288 Edge xhci_hcd, eth0\nErr: 0\n",
       "cpu 1 2 3 4 5 6 7 8\ncpu0 1 2 3 4 5 6 7 8\n",
       "now at 5 nsecs\ncpu: 0\n .idle_sleeptime : 1 nsecs\n .iowait_sleeptime: 0 nsecs\n",
       "Udp: InErrors RcvbufErrors\nUdp: 1 2\nUdp6RcvbufErrors 3\n", "00000001 00000002 00000003\n",
       "# a\nUSBETH_OPTIONS = \"--chip \\\n'a b'\"\n",
       "2-1.tap tap0\n2-1.rx_pause 3\ncpu.0.busy 90\n", "0-2,5", "1000x60", "stall@2.5",
       "0bda:8153", "ssh -p 22 'a b' \"c\\\"\""});
}

}  // namespace usbeth::fuzz
