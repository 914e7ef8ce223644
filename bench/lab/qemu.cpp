#include "lab/qemu.hpp"

#include <boost/algorithm/string/replace.hpp>

#include <fmt/format.h>

#include "lab/board/installation.hpp"
#include "lab/files.hpp"

namespace usbeth::lab {
namespace {

// An oops ends the run at once. The rest skips checks of clocks and ciphers, which are slow
// under emulation and fail on a busy host.
std::string kernel_arguments(const RunOptions& options) {
  // QEMU translates a program again for each new address, which norandmaps spares it.
  const char* machine = options.board ? "console=ttyAMA0 nokaslr"
                                      : "console=ttyS0 tsc=reliable no_timer_check norandmaps";
  // From usbeth.lab=, usbeth bench learns that it runs in the lab, and what its times mean.
  const char* clock = options.count_instructions ? "instructions" : "time";
  return fmt::format("{} quiet oops=panic panic=-1 cryptomgr.notests usbeth.lab={} {}", machine,
                     clock, fmt::join(options.kernel_options, " "));
}

std::vector<std::string> x86_machine(const RunOptions& options) {
  // With a thread for each core, QEMU 7.2 can run code that another core has half patched.
  const char* emulation = options.serial_cpus ? "tcg,thread=single" : "tcg";
  std::vector<std::string> command{
      "qemu-system-x86_64", "-machine", "q35,sata=off,smbus=off,i8042=off", "-accel",
      options.kvm ? "kvm" : emulation,
      // Emulation runs `rep movsb` byte by byte, which would make every copy look expensive.
      // QEMU 7.2's cmpxchg16b can leave an operand in the flags, which crashes the guest.
      "-cpu", options.kvm ? "host" : "max,-erms,-fsrm,-la57,-cx16",
      // Unlike SeaBIOS, qboot leaves USB devices alone.
      "-bios", "qboot.rom"};
  if (options.count_instructions) command.insert(command.end(), {"-icount", "shift=0,sleep=on"});
  return command;
}

std::vector<std::string> board_machine() {
  return {board_qemu,         "-machine", "virt,gic-version=2", "-accel",
          "tcg,thread=multi", "-cpu",     "cortex-a72",         "-rtc",
          "clock=vm"};
}

}  // namespace

std::string escape_commas(const std::string& text) {
  return boost::replace_all_copy(text, ",", ",,");
}

std::vector<std::string> qemu_machine(const RunOptions& options) {
  std::vector<std::string> command = options.board ? board_machine() : x86_machine(options);
  command.insert(command.end(),
                 {"-nodefaults", "-no-user-config", "-no-reboot", "-display", "none", "-nic",
                  "none", "-m", "1536", "-smp", std::to_string(options.cpus)});
  return command;
}

std::vector<std::string> qemu_command(const RunOptions& options,
                                      const std::filesystem::path& kernel,
                                      const QemuDescriptors& fds) {
  std::vector<std::string> command = qemu_machine(options);
  const auto add = [&](const char* option, std::string value) {
    command.emplace_back(option);
    command.push_back(std::move(value));
  };
  const auto add_socket = [&](std::string_view id, int fd) {
    add("-chardev", fmt::format("socket,id={},fd={}", id, fd));
  };
  const auto add_folder = [&](std::string_view tag, const std::string& path, bool read_only) {
    add("-fsdev", fmt::format("local,id={},path={},security_model=none,multidevs=remap,readonly={}",
                              tag, escape_commas(path), read_only ? "on" : "off"));
    add("-device", fmt::format("virtio-9p-pci,fsdev={0},mount_tag={0}", tag));
  };

  add("-kernel", kernel / "vmlinux");
  add("-initrd", path_of(fds.initramfs));
  add("-append", kernel_arguments(options));

  add_socket("console", fds.console);
  add("-serial", "chardev:console");
  add_socket("monitor", fds.monitor);
  add("-mon", "monitor");
  add_socket("tunnel", fds.tunnel);
  add("-device", "virtio-serial-pci,max_ports=3");
  add("-device", "virtserialport,chardev=tunnel,name=lab");
  add("-chardev", "file,id=symbols,path=" + path_of(fds.symbols));
  add("-device", "virtserialport,chardev=symbols,name=symbols");

  add_folder("host", "/", true);
  for (std::size_t i = 0; i < options.shares.size(); ++i) {
    add_folder(share_tag(i), options.shares[i], false);
  }

  add("-device", "qemu-xhci,id=xhci");
  for (std::size_t i = 0; i < fds.adapters.size(); ++i) {
    add_socket(networks[i].interface, fds.adapters[i]);
    add("-device", fmt::format("usb-redir,chardev={},bus=xhci.0,port={},suppress-remote-wake=off",
                               networks[i].interface, usb_port(i)));
  }
  if (options.disk) {
    // It has no delay: an idle QEMU would round that up to 1 ms, so traffic would speed the disk
    // up.
    add("-blockdev", "null-co,node-name=disk,size=68719476736");
    add("-device", fmt::format("usb-storage,drive=disk,bus=xhci.0,port={}", disk_port));
  }
  return command;
}

}  // namespace usbeth::lab
