#include "lab/run.hpp"

#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <array>

#include "lab/board/installation.hpp"
#include "lab/files.hpp"
#include "lab/process.hpp"
#include "usbeth/error.hpp"
#include "usbeth/log.hpp"

namespace usbeth::lab {
namespace {

std::string without_length(std::string_view address) {
  return std::string(address.substr(0, address.find('/')));
}

bool has_option(const std::vector<std::string>& words, const std::string& option) {
  return std::ranges::any_of(words, [&](const std::string& word) {
    return word == option || word.starts_with(option + "=");
  });
}

void share_result_folder(RunOptions& options) {
  namespace fs = std::filesystem;
  const fs::path& output = options.bench_output;
  if (output.string().starts_with("/dev/")) return;
  const fs::path folder = output.empty() ? fs::current_path()
                                         : fs::weakly_canonical(fs::absolute(output)).parent_path();
  if (folder == "/" || !fs::is_directory(folder) || ::access(folder.c_str(), W_OK) != 0) {
    throw Error(
        fmt::format("the lab cannot save a result in {}; choose another folder with --output",
                    printable(folder.string())));
  }
  if (std::ranges::count(options.shares, folder) == 0) options.shares.push_back(folder);
  std::ranges::sort(options.shares);
}

}  // namespace

RunOptions with_bench_command(RunOptions options, const std::filesystem::path& usbeth) {
  const std::vector<std::string> given = options.command;
  options.command = {usbeth, "bench"};
  const std::size_t count = options.adapters.size();
  for (std::size_t i = 0; i < count; ++i) {
    const Network& network = networks.at(i);
    const auto offer = [&](const std::string& option, const std::string& value) {
      if (has_option(given, option)) return;
      options.command.push_back(fmt::format("{}={}={}", option, network.interface, value));
    };
    offer("--server", without_length(network.far_ipv4));
    offer("--server6", without_length(network.far_ipv6));
    offer("--far", network.far_tool);
    if (count > 1) offer("--route-to", without_length(networks.at((i + 1) % count).far_ipv4));
  }
  const auto mentions = [&](std::string_view text) {
    return std::ranges::any_of(
        given, [&](const std::string& word) { return word.find(text) != word.npos; });
  };
  options.far_jumbo = mentions("mtu=");
  const bool has_neighbour = has_option(given, "--neighbour");
  const bool wants_neighbour = mentions("neighbour-") || mentions("--workload=all") ||
                               !std::ranges::search(given, std::array{"--workload", "all"}).empty();
  options.disk |= has_neighbour || wants_neighbour;
  if (wants_neighbour && !has_neighbour) {
    options.command.emplace_back("--neighbour=dd if=/dev/sda of=/dev/null bs=1M iflag=direct");
  }
  if (!options.bench_output.empty()) {
    options.command.push_back("--output=" + options.bench_output.string());
  }
  options.command.insert(options.command.end(), given.begin(), given.end());
  share_result_folder(options);
  return options;
}

int run_bench(const RunOptions& options) {
  const auto usbeth = beside_this_program("usbeth");
  if (::access(usbeth.c_str(), X_OK) != 0) {
    throw Error(printable(usbeth.string()) + " is missing: run scripts/build");
  }
  const RunOptions whole = with_bench_command(options, usbeth);
  // A dry run needs no guest, and finds wrong usage before one is booted.
  std::vector<std::string> dry = whole.command;
  if (options.board) {
    find_board_files();  // so that a dry run tells whether the board can run here
    dry.emplace_back("--as-on-board");
  }
  if (has_option(dry, "--dry-run")) return execute(dry);
  dry.emplace_back("--dry-run");
  const int status = wait_for_exit(spawn([&] {
    redirect(STDOUT_FILENO);
    return execute(dry);
  }));
  return status == 0 ? run(whole) : status;
}

}  // namespace usbeth::lab
