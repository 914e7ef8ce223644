#include <fmt/format.h>

#include <algorithm>

#include "base/strings.hpp"
#include "doctor/examination.hpp"
#include "host/argv.hpp"
#include "host/cpus.hpp"
#include "host/fields.hpp"
#include "netlink/qdisc.hpp"
#include "usb/link_power.hpp"

namespace usbeth::doctor {
namespace {

class AdapterExam {
 public:
  AdapterExam(Examination& exam, const ExaminedAdapter& adapter)
      : exam_(exam), files_(exam.files), adapter_(adapter), device_(adapter.device) {}

  void run() {
    exam_.subject =
        interface_.empty() ? "port " + port_ : fmt::format("{} (port {})", interface_, port_);
    chip();
    usb_speed();
    hubs();
    link_power();
    autosuspend();
    firmware();
    permissions();
    if (interface_.empty()) return;
    link();
    firewall();
    steering();
    queue();
    pause_frames();
  }

 private:
  std::string live(const char* name) const { return exam_.fact(port_ + "." + name); }
  std::string usb_file(const char* name) const { return files_.read(folder_ + name).value_or(""); }
  std::string net_path(const char* name) const {
    return fmt::format("/sys/class/net/{}/{}", interface_, name);
  }
  std::string tune_command() const {
    return "sudo usbeth tune --interface " + host::quote(interface_);
  }

  unsigned top_mbit() const { return adapter_.family ? adapter_.family->top_mbit : 1000; }

  void chip() {
    std::string name = live("chip");
    if (name.empty() && adapter_.family) name = fmt::format("{} family", adapter_.family->title);
    if (name.empty()) name = host::trimmed(device_.manufacturer + " " + device_.info.product);
    const std::string driver = usbeth_ ? "usbeth" : device_.kernel_driver();
    const std::string what = fmt::format("{} ({})", name, format_usb_id(device_.info.id));
    const bool ecm = driver == "cdc_ether" || driver == "r8153_ecm";
    if (adapter_.family && (ecm || (top_mbit() > 1000 && driver == "cdc_ncm"))) {
      exam_.add(Level::note, "chip", fmt::format("{}, driven by the generic {}", what, driver),
                ecm ? "every frame takes a transfer of its own, and nothing is offloaded"
                    : "nothing is offloaded, and users report about half the speed",
                "sudo modprobe r8152, and replug it; or let usbeth drive: sudo usbeth --chip " +
                    std::string(adapter_.family->name));
    } else if (!driver.empty() || device_.claimed()) {
      exam_.ok("chip",
               fmt::format("{}, driven by {}", what, driver.empty() ? "a program" : driver));
    } else if (!device_.interfaces.empty()) {
      exam_.add(Level::problem, "chip", what + " has no driver", "it carries no traffic",
                "sudo usbeth restore");
    } else {
      exam_.ok("chip", what);
    }
  }

  // A SuperSpeed device on a slower link calls itself USB 2.1, so its version does not tell.
  std::optional<bool> can_do_super_speed() const {
    constexpr char super_speed_capability = 3;
    const std::string bos = usb_file("bos_descriptors");
    for (std::size_t at = 5; at + 2 < bos.size() && bos[at] > 0;
         at += static_cast<unsigned char>(bos[at])) {
      if (bos[at + 2] == super_speed_capability) return true;
    }
    if (adapter_.family) return adapter_.family->best_speed(device_.info) == UsbSpeed::super;
    return bos.empty() ? std::nullopt : std::optional(false);
  }

  bool machine_has_usb3() const {
    return std::ranges::any_of(files_.list("/sys/bus/usb/devices"), [this](const auto& name) {
      return name.starts_with("usb") &&
             files_.read_number("/sys/bus/usb/devices/" + name + "/speed") >= 5000U;
    });
  }

  void usb_speed() {
    if (device_.speed_mbit == 0) return;
    const std::string now = fmt::format("USB runs at {} Mbit/s", device_.speed_mbit);
    const auto could = can_do_super_speed();
    if (device_.info.speed == UsbSpeed::super) {
      exam_.ok("usb-speed", now + " (USB 3)");
    } else if (could == false && device_.info.speed == UsbSpeed::high) {
      exam_.ok("usb-speed", now + " (USB 2), the most that this adapter can do");
    } else {
      exam_.add(could ? Level::problem : Level::note, "usb-speed",
                fmt::format("{} (USB {}){}", now, device_.info.speed == UsbSpeed::high ? 2 : 1,
                            could == true ? ", though the adapter can do 5000 (USB 3)" : ""),
                device_.info.speed == UsbSpeed::high
                    ? "traffic stops near 350 Mbit/s, for both directions together"
                    : "traffic stops below 10 Mbit/s",
                machine_has_usb3()
                    ? "plug it straight into a USB 3 port (blue), in one quick push; if it is in "
                      "one, change the cable or turn a USB-C plug over"
                    : "use a machine with a USB 3 port; this one shows none");
    }
  }

  void hubs() {
    std::vector<std::string> found;
    for (std::size_t dot = port_.find('.'); dot != port_.npos; dot = port_.find('.', dot + 1)) {
      const auto hub = usb::find_device(port_.substr(0, dot), files_).value_or(usb::Device{});
      found.push_back(fmt::format("{} at {} Mbit/s", port_.substr(0, dot), hub.speed_mbit));
    }
    if (found.empty()) return exam_.ok("hubs", "no hub is in the way");
    exam_.add(Level::note, "hubs",
              fmt::format("it is behind the hub {}", fmt::join(found, ", and ")),
              "it shares the hub's bandwidth and power; on a Pi 4, hubs have corrupted USB 3 data",
              "plug it straight into the machine, unless the hub is built in");
  }

  void link_power() {
    constexpr unsigned no_lpm_quirk = 0x400;
    std::vector<std::string> on;
    if (usb_file("power/usb3_hardware_lpm_u1") == "enabled") on.emplace_back("U1");
    if (usb_file("power/usb3_hardware_lpm_u2") == "enabled") on.emplace_back("U2");
    if (usb_file("power/usb2_hardware_lpm") == "enabled") on.emplace_back("L1");
    const std::string quirks = usb_file("quirks");
    if (on.empty() && quirks.empty()) return;
    const auto bits = host::number_in(quirks.substr(quirks.find('x') + 1), 16).value_or(0);
    const char* quirk = (bits & no_lpm_quirk) != 0 ? "a quirk forbids it for this USB ID"
                                                   : "no quirk forbids it for this USB ID";
    if (on.empty())
      return exam_.ok("link-power", fmt::format("link power management is off; {}", quirk));
    std::string fix;
    for (const auto& each : usb::find_power_switches(port_, files_)) {
      fix += write_command("0", each.path) + "; ";
    }
    exam_.add(Level::problem, "link-power",
              fmt::format("link power management is on ({}); {}", fmt::join(on, ", "), quirk),
              "these chips then lose transfers, and transmission times out",
              fmt::format("{}for good, add usbcore.quirks={}:k to the kernel's command line", fix,
                          format_usb_id(device_.info.id)));
  }

  void autosuspend() {
    const std::string control = usb_file("power/control");
    if (control == "on") exam_.ok("autosuspend", "autosuspend is off");
    if (control != "auto") return;
    exam_.add(Level::note, "autosuspend", "autosuspend is on",
              "the first frame after a pause waits for the adapter to wake, and some never do",
              write_command("on", folder_ + "power/control"));
  }

  void firmware() {
    if (!adapter_.family || !adapter_.family->find_firmware) return;
    // Other drivers put their own name there.
    const bool told = usbeth_ || device_.kernel_driver() == "r8152";
    const std::string version = told ? live("firmware") : "";
    const auto names = files_.list("/lib/firmware/rtl_nic");
    const std::string prefix = lower_case(std::string(adapter_.family->title));
    const bool installed =
        std::ranges::any_of(names, [&](const auto& name) { return name.starts_with(prefix); });
    if (version.starts_with("rtl8153b-2 v2")) {
      exam_.add(Level::note, "firmware", "it runs the patch " + version,
                "this version has been reported to cause timeouts",
                "if it has any, try version 1 with usbeth --firmware FILE");
    } else if (!version.empty()) {
      exam_.ok("firmware", "it runs the patch " + version);
    } else if (installed) {
      exam_.ok("firmware", "Realtek's patches are installed; none is known to be loaded");
    } else if (!live("access").empty()) {
      exam_.add(Level::note, "firmware", "Realtek's firmware patches are not installed",
                "the chip runs without its maker's corrections",
                "sudo apt install firmware-realtek, and replug the adapter");
    }
  }

  void permissions() {
    if (!adapter_.family) return;
    if (live("access") == "yes") exam_.ok("permissions", "this user may open " + device_.node());
    if (live("access") != "no") return;
    exam_.add(Level::note, "permissions", "this user may not open " + device_.node(),
              "usbeth can neither drive it nor read a Realtek chip's version",
              "run usbeth with sudo");
  }

  std::string faster_link() const {
    const bool beyond_gigabit = top_mbit() > 1000;
    if (beyond_gigabit && device_.info.speed != UsbSpeed::super)
      return "plug it into a USB 3 port; on USB 2 it does not offer 2500 Mbit/s";
    if (live("link_restricted") == "yes") {
      return fmt::format(
          "it is set to offer no more; run: sudo ethtool -s {} autoneg on advertise {}",
          host::quote(interface_), beyond_gigabit ? "0x80000000002f" : "0x2f");
    }
    return fmt::format("use a {} port that negotiates, and a cable with all eight wires",
                       beyond_gigabit ? "2.5 Gbit/s" : "gigabit");
  }

  void link() {
    const auto mbit = files_.read_number(net_path("speed"));
    // cdc_ncm never fills that in, which reads as half.
    const bool half =
        files_.read(net_path("duplex")) == "half" && device_.kernel_driver() != "cdc_ncm";
    if (files_.read(net_path("operstate")) == "down") {
      exam_.add(Level::problem, "link", "it has no link", "it carries no traffic",
                "check the cable, and run: sudo ip link set " + host::quote(interface_) + " up");
    } else if (mbit && (*mbit < top_mbit() || half)) {
      exam_.add(half ? Level::problem : Level::note, "link",
                fmt::format("the link runs at {} Mbit/s, {} duplex", *mbit, half ? "half" : "full"),
                "no driver can go faster than that", faster_link());
    } else if (mbit) {
      exam_.ok("link", fmt::format("the link runs at {} Mbit/s", *mbit));
    }
  }

  void firewall() {
    const std::string replaced = live("rules_name");
    if (replaced.empty()) return;
    exam_.add(Level::problem, "firewall",
              fmt::format("firewall or policy rules name {}, but its traffic uses {}", replaced,
                          interface_),
              "those rules no longer apply, so what they blocked may get in",
              "start usbeth without --tap, so that the TAP is called " + replaced);
  }

  void steering() {
    const auto has_cores = [](const std::string& mask) {
      return mask.find_first_not_of("0,") != mask.npos;
    };
    const auto rps = files_.read(net_path("queues/rx-0/rps_cpus"));
    const bool threaded = files_.read(net_path("threaded")) == "1";
    if (rps && has_cores(*rps)) {
      exam_.ok("rps", "RPS spreads received packets over the cores of mask " + *rps);
    } else if (rps && (usbeth_ || threaded || host::list_cores(files_).size() == 1)) {
      exam_.ok("rps", usbeth_ || threaded ? "RPS is off; a thread does the packet work"
                                          : "RPS is off, and of no use with one core");
    } else if (rps) {
      const bool full = adapter_.controller &&
                        std::ranges::any_of(adapter_.controller->lines, [&](const auto& line) {
                          return line.cpu && exam_.is_overloaded(line.number, *line.cpu);
                        });
      exam_.add(
          full ? Level::problem : Level::note, "rps", "RPS and threaded NAPI are off",
          fmt::format("all work on received packets stays on the interrupt's core, {}",
                      full ? "which is full"
                           : "which matters only if that fills; run doctor under load to see"),
          tune_command());
    }
    if (!rps) return;
    if (!files_.exists(net_path("queues/tx-1"))) {
      exam_.ok("xps", "XPS does not apply, as it has one transmit queue");
    } else if (has_cores(files_.read(net_path("queues/tx-0/xps_cpus")).value_or(""))) {
      exam_.ok("xps", "XPS is on");
    } else {
      exam_.add(Level::note, "xps", "XPS is off", "cores contend for the transmit queues",
                tune_command());
    }
  }

  void queue() {
    const std::string kind = live("qdisc");
    if (usbeth_) return exam_.ok("qdisc", "usbeth queues fairly by itself");
    if (kind.empty()) return;
    if (netlink::is_fair_queue(kind))
      return exam_.ok("qdisc", fmt::format("its queue, {}, is fair", kind));
    exam_.add(Level::note, "qdisc", fmt::format("its queue, {}, is not a fair one", kind),
              "under load one stream can starve the others, and delay grows", tune_command());
  }

  void pause_frames() {
    const auto count = [this](const char* name) { return host::number_in(live(name)); };
    const auto received = count("rx_pause"), sent = count("tx_pause"), missed = count("rx_missed");
    if (received > 0U) {
      exam_.add(Level::note, "pause", fmt::format("it has received {} PAUSE frames", *received),
                "the far end holds up its transmission",
                fmt::format("sudo ethtool -A {} rx off", host::quote(interface_)));
    } else if (sent > 0U || missed > 0U) {
      exam_.add(Level::note, "pause",
                sent > 0U ? fmt::format("it has sent {} PAUSE frames", *sent)
                          : fmt::format("its FIFO has overflowed, losing {} frames", *missed),
                "frames come faster than the machine takes them", tune_command());
    } else if (received || sent) {
      exam_.ok("pause", "it has counted no PAUSE frame");
    } else if (!live("access").empty()) {
      exam_.ok("pause", "its driver counts no PAUSE frames; see `ethtool -S` at the far end");
    }
  }

  Examination& exam_;
  const host::SystemFiles& files_;
  const ExaminedAdapter& adapter_;
  const usb::Device& device_;
  std::string port_ = device_.info.port;
  std::string folder_ = "/sys/bus/usb/devices/" + port_ + "/";
  bool usbeth_ = !live("tap").empty();
  std::string interface_ = usbeth_ ? live("tap") : device_.network_interface;
};

}  // namespace

void examine_adapter(Examination& exam, const ExaminedAdapter& adapter) {
  AdapterExam(exam, adapter).run();
}

}  // namespace usbeth::doctor
