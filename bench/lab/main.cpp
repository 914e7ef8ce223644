#include <filesystem>

#include "lab/command_line.hpp"
#include "lab/guest.hpp"
#include "lab/process.hpp"
#include "lab/run.hpp"

int main(int argc, char** argv) {
  using namespace usbeth::lab;
  return run_reporting([&] {
    const std::string name = std::filesystem::path(argv[0]).filename();
    const std::vector<std::string> arguments(argv + 1, argv + argc);
    if (const auto status = run_in_guest(name, arguments)) return *status;
    const auto options = parse_command_line(arguments);
    if (!options) return 0;
    return options->bench ? run_bench(*options) : run(*options);
  });
}
