// The guest's part of usbeth-lab alone, for the board, which cannot run this machine's programs.
#include <filesystem>

#include "lab/guest.hpp"
#include "lab/process.hpp"

int main(int argc, char** argv) {
  using namespace usbeth::lab;
  return run_reporting([&] {
    const std::string name = std::filesystem::path(argv[0]).filename();
    return run_in_guest(name, {argv + 1, argv + argc}).value_or(2);
  });
}
