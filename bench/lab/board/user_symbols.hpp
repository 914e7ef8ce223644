// Names for the code that ran in the board's user space, found by the content of its pages.
#pragma once

#include <cstdint>
#include <filesystem>
#include <memory>
#include <string>
#include <unordered_map>
#include <vector>

#include "lab/kernel_symbols.hpp"

namespace usbeth::lab {

class UserSymbols {
 public:
  // Knows the programs and libraries under `root`, with the debugging files there.
  explicit UserSymbols(const std::filesystem::path& root);
  UserSymbols(const UserSymbols&) = delete;
  UserSymbols& operator=(const UserSymbols&) = delete;
  ~UserSymbols();

  // Ignores a file that is not an ELF program or library.
  void add_file(const std::filesystem::path& path);

  // Only the address's place within its page counts.
  Symbol find(std::uint64_t page_hash, std::uint64_t address);

 private:
  struct File;
  struct Page {
    File* file;
    std::uint64_t address;  // as the file's symbols have it
  };

  std::string debug_folder_;
  std::vector<std::unique_ptr<File>> files_;
  std::unordered_map<std::uint64_t, Page> pages_;
};

}  // namespace usbeth::lab
