// What `usbeth-lab run` was asked for, and the lab's fixed names and addresses.
#pragma once

#include <array>
#include <chrono>
#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "emu/options.hpp"
#include "lab/board/model.hpp"

namespace usbeth::lab {

struct RunOptions {
  std::vector<emu::Options> adapters;
  std::vector<emu::Fault> faults;  // for every adapter, timed from the command's start
  std::string kernel = "6.12";
  std::vector<std::string> kernel_options;
  std::optional<BoardModel> board;  // none is the x86 lab
  unsigned cpus = 1;
  bool serial_cpus = false;
  bool count_instructions = false;
  bool kvm = false;
  bool log_registers = false;
  bool disk = false;       // a USB disk on the adapters' controller
  bool far_jumbo = false;  // the far ends take frames of any size
  std::chrono::seconds timeout{600};
  std::vector<std::filesystem::path> shares;  // absolute, without links
  std::filesystem::path console_file;
  std::filesystem::path profile_file;
  std::vector<std::string> command;
  bool bench = false;  // `command` is then the options for `usbeth bench`
  std::filesystem::path bench_output;
};

// One adapter's cable. The addresses are from the ranges for benchmarks and documentation.
struct Network {
  const char* interface;
  const char* guest_ipv4;
  const char* guest_ipv6;
  const char* far_tool;
  const char* far_mac;
  const char* far_ipv4;
  const char* far_ipv6;
};

inline constexpr std::array networks{
    Network{"eth0", "198.18.0.1/24", "2001:db8::1/64", "far", "02:00:c6:12:00:02", "198.18.0.2/24",
            "2001:db8::2/64"},
    Network{"eth1", "198.19.0.1/24", "2001:db8:1::1/64", "far1", "02:00:c6:13:00:02",
            "198.19.0.2/24", "2001:db8:1::2/64"},
};

// How QEMU and the guest name an adapter and a shared folder.
constexpr std::size_t usb_port(std::size_t adapter) { return adapter + 1; }
inline constexpr std::size_t disk_port = networks.size() + 1;
inline std::string share_tag(std::size_t share) { return "share" + std::to_string(share); }

// The guest's programs are all this one, under other names.
inline constexpr const char* agent_name = "lab-agent";
inline constexpr const char* emulator_tool = "lab-emulator";
inline constexpr const char* cable_tool = "lab-cable";
inline constexpr const char* fault_tool = "lab-fault";
inline constexpr const char* replug_tool = "lab-replug";
inline constexpr const char* board_tool = "lab-board";
inline constexpr std::array guest_tools{
    networks[0].far_tool, networks[1].far_tool, emulator_tool, cable_tool,
    fault_tool,           replug_tool,          board_tool};

}  // namespace usbeth::lab
