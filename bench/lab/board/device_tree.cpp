#include "lab/board/device_tree.hpp"

#include <fmt/core.h>
#include <libfdt.h>

#include <algorithm>
#include <filesystem>

#include "host/process.hpp"
#include "lab/files.hpp"
#include "lab/qemu.hpp"
#include "usbeth/error.hpp"

namespace usbeth::lab {
namespace {

// QEMU writes it by renaming, so it needs a folder.
std::string dump_device_tree(std::vector<std::string> qemu) {
  std::string folder = std::filesystem::temp_directory_path() / "usbeth-lab-XXXXXX";
  if (::mkdtemp(folder.data()) == nullptr) throw_errno("cannot make " + folder);
  const std::unique_ptr<const std::string, void (*)(const std::string*)> remover(
      &folder, [](const std::string* path) {
        std::error_code ignored;
        std::filesystem::remove_all(*path, ignored);
      });
  qemu.insert(qemu.end(), {"-machine", "dumpdtb=" + escape_commas(folder) + "/tree"});
  host::output_of(qemu);
  return contents_of(folder + "/tree");
}

int checked(int result) {
  if (result < 0) throw Error(fmt::format("cannot edit the device tree: {}", fdt_strerror(result)));
  return result;
}

}  // namespace

std::string make_device_tree(const BoardModel& board, std::vector<std::string> qemu) {
  constexpr std::size_t room_to_grow = 4096;
  std::string text = dump_device_tree(std::move(qemu));
  text.resize(text.size() + room_to_grow);
  void* tree = text.data();
  checked(fdt_open_into(tree, tree, static_cast<int>(text.size())));

  const std::string model = board.description();
  checked(fdt_setprop(tree, 0, "model", model.c_str(), static_cast<int>(model.size() + 1)));
  for (int node = 0; node >= 0; node = fdt_next_node(tree, node, nullptr)) {
    fdt_delprop(tree, node, "dma-coherent");
  }
  // The guest has no frequency scaling, so the clock has to be part of each core's capacity.
  for (std::size_t i = 0; i < board.cores.size(); ++i) {
    const int node = checked(fdt_path_offset(tree, fmt::format("/cpus/cpu@{}", i).c_str()));
    const auto capacity = board.cores[i].instructions_per_second() / 100'000;
    checked(
        fdt_setprop_u32(tree, node, "capacity-dmips-mhz", static_cast<std::uint32_t>(capacity)));
  }
  checked(fdt_pack(tree));
  text.resize(fdt_totalsize(tree));
  return text;
}

}  // namespace usbeth::lab
