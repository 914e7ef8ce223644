// The TCG plugin: it tells the scheduler of each block of code that a core runs, and counts the
// blocks for a profile.
//
// Arguments: page=FD (the control page), lab=FD (the socket) and, for a profile, blocks=FD.
#include <sys/mman.h>

#include <bit>
#include <cstring>
#include <string_view>

#include "lab/board/model.hpp"
#include "lab/preload/scheduler.hpp"

// Debian ships no header for these. They are the same in versions 1 to 4 of QEMU's interface.
extern "C" {
struct qemu_plugin_tb;
struct qemu_plugin_insn;
void qemu_plugin_register_vcpu_tb_trans_cb(std::uint64_t id,
                                           void (*callback)(std::uint64_t, qemu_plugin_tb*));
void qemu_plugin_register_vcpu_tb_exec_cb(qemu_plugin_tb* block, void (*callback)(unsigned, void*),
                                          int registers_used, void* data);
std::size_t qemu_plugin_tb_n_insns(const qemu_plugin_tb* block);
std::uint64_t qemu_plugin_tb_vaddr(const qemu_plugin_tb* block);
qemu_plugin_insn* qemu_plugin_tb_get_insn(const qemu_plugin_tb* block, std::size_t index);
void* qemu_plugin_insn_haddr(const qemu_plugin_insn* instruction);
}

// QEMU 7.2 takes at most version 1. Those that have scoreboards take at least 2.
USBETH_EXPORT const int qemu_plugin_version;
const int qemu_plugin_version =
    ::dlsym(RTLD_DEFAULT, "qemu_plugin_scoreboard_new") != nullptr ? 2 : 1;

namespace usbeth::lab {
namespace {

// Encodings of arm64.
constexpr std::uint32_t eret_code = 0xd69f03e0;
constexpr std::uint32_t yield_code = 0xd503203f;
constexpr std::uint32_t wfe_code = 0xd503205f;

// All that is needed when a block runs, in the one word that QEMU passes on.
struct BlockInfo {
  std::uint16_t instructions = 0;
  bool spins = false;
  bool counted = false;
  std::uint32_t index = 0;
};

BlockCounts* block_counts = nullptr;

void run_block(unsigned cpu, void* data) {
  const auto block = std::bit_cast<BlockInfo>(data);
  Scheduler& cores = scheduler();
  if (block.spins && cores.at_fixed_speed()) cores.spin(cpu);
  cores.charge(cpu, block.instructions);
  if (block.counted && cores.at_fixed_speed()) ++block_counts->blocks[block.index].runs[cpu];
}

// Null if the code is not in memory.
const char* code_at(const qemu_plugin_tb* block, std::size_t index) {
  return static_cast<const char*>(qemu_plugin_insn_haddr(qemu_plugin_tb_get_insn(block, index)));
}

void count_block(const qemu_plugin_tb* block, BlockInfo& info) {
  const std::uint64_t index = block_counts->size++;
  if (index >= block_counts->blocks.size()) return;
  const std::uint64_t address = qemu_plugin_tb_vaddr(block);
  const char* code = code_at(block, 0);
  const bool in_user_space = address >> 63U == 0 && code != nullptr;
  block_counts->blocks[index] = {
      address, in_user_space ? hash_page(code - address % guest_page_size) : 0, info.instructions};
  info.counted = true;
  info.index = static_cast<std::uint32_t>(index);
}

void translate_block(std::uint64_t /*id*/, qemu_plugin_tb* block) {
  BlockInfo info;
  for (std::size_t i = 0; i < qemu_plugin_tb_n_insns(block); ++i) {
    std::uint32_t code = 0;
    if (const char* at = code_at(block, i)) std::memcpy(&code, at, sizeof code);
    ++info.instructions;
    if (code == eret_code) info.instructions += std::uint16_t{trap_instructions};
    info.spins |= code == yield_code || code == wfe_code;
  }
  if (block_counts != nullptr) count_block(block, info);
  qemu_plugin_register_vcpu_tb_exec_cb(block, run_block, 0, std::bit_cast<void*>(info));
}

int descriptor_named(std::span<char*> arguments, std::string_view name) {
  for (const std::string_view argument : arguments) {
    if (!argument.starts_with(name)) continue;
    return static_cast<int>(std::strtol(&argument[name.size()], nullptr, 10));
  }
  return -1;
}

template <typename Shared>
Shared* map_shared(int fd) {
  void* memory = ::mmap(nullptr, sizeof(Shared), PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
  return memory == MAP_FAILED ? nullptr : static_cast<Shared*>(memory);
}

}  // namespace

USBETH_EXPORT int qemu_plugin_install(std::uint64_t id, const void* /*info*/, int count,
                                      char** words) {
  const std::span arguments(words, static_cast<std::size_t>(count));
  auto* page = map_shared<board::ControlPage>(descriptor_named(arguments, "page="));
  if (page == nullptr || shared_clock() == nullptr) return 1;
  block_counts = map_shared<BlockCounts>(descriptor_named(arguments, "blocks="));
  scheduler().start(*page, *shared_clock(), descriptor_named(arguments, "lab="));
  qemu_plugin_register_vcpu_tb_trans_cb(id, translate_block);
  return 0;
}

}  // namespace usbeth::lab
