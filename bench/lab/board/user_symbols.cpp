#include "lab/board/user_symbols.hpp"

#include <elfutils/libdwfl.h>
#include <fcntl.h>
#include <gelf.h>

#include <array>
#include <boost/core/demangle.hpp>
#include <map>
#include <optional>

#include "lab/board/protocol.hpp"
#include "usbeth/fd.hpp"

namespace usbeth::lab {

namespace fs = std::filesystem;

struct UserSymbols::File {
  struct Function {
    std::uint64_t size;
    std::string name;
  };

  std::string function_at(std::uint64_t address, std::string debug_folder) {
    if (!functions) read_functions(debug_folder.data());
    auto found = functions->upper_bound(address);
    if (found == functions->begin()) return "?";
    const auto& [start, function] = *--found;
    return address < start + function.size ? boost::core::demangle(function.name.c_str()) : "?";
  }

  void read_functions(char* debug_folder) {
    functions.emplace();
    const Dwfl_Callbacks callbacks{.find_debuginfo = dwfl_build_id_find_debuginfo,
                                   .debuginfo_path = &debug_folder};
    const std::unique_ptr<Dwfl, void (*)(Dwfl*)> session(dwfl_begin(&callbacks), dwfl_end);
    Dwfl_Module* module = dwfl_report_elf(session.get(), path.c_str(), path.c_str(), -1, 0, true);
    for (int i = 0; i < dwfl_module_getsymtab(module); ++i) {
      GElf_Sym symbol{};
      GElf_Addr start = 0;
      const char* name =
          dwfl_module_getsym_info(module, i, &symbol, &start, nullptr, nullptr, nullptr);
      if (name == nullptr || GELF_ST_TYPE(symbol.st_info) != STT_FUNC || symbol.st_size == 0)
        continue;
      (*functions)[start] = {symbol.st_size, name};
    }
  }

  fs::path path;
  std::optional<std::map<std::uint64_t, Function>> functions;  // by address, once they are needed
};

UserSymbols::UserSymbols(const fs::path& root) : debug_folder_(root / "usr/lib/debug") {
  elf_version(EV_CURRENT);
  for (const char* folder : {"usr/bin", "usr/sbin", "usr/lib/aarch64-linux-gnu"}) {
    std::error_code missing;
    for (const auto& entry : fs::recursive_directory_iterator(root / folder, missing)) {
      if (!entry.is_symlink() && entry.is_regular_file()) add_file(entry.path());
    }
  }
}

UserSymbols::~UserSymbols() = default;

void UserSymbols::add_file(const fs::path& path) {
  const Fd fd(::open(path.c_str(), O_RDONLY | O_CLOEXEC));
  const std::unique_ptr<Elf, int (*)(Elf*)> elf(elf_begin(fd.get(), ELF_C_READ, nullptr), elf_end);
  File* file = files_.emplace_back(std::make_unique<File>(File{path})).get();
  GElf_Phdr segment{};
  for (int i = 0; gelf_getphdr(elf.get(), i, &segment) != nullptr; ++i) {
    if (segment.p_type != PT_LOAD || (segment.p_flags & PF_X) == 0) continue;
    const std::uint64_t first = segment.p_offset / guest_page_size * guest_page_size;
    for (auto at = first; at < segment.p_offset + segment.p_filesz; at += guest_page_size) {
      std::array<char, guest_page_size> page{};  // zeros follow the end of the file
      if (::pread(fd.get(), page.data(), page.size(), static_cast<off_t>(at)) <= 0) break;
      pages_.try_emplace(hash_page(page.data()),
                         Page{file, at - segment.p_offset + segment.p_vaddr});
    }
  }
}

Symbol UserSymbols::find(std::uint64_t page_hash, std::uint64_t address) {
  const auto found = pages_.find(page_hash);
  if (found == pages_.end()) return {"?", "user space"};
  const auto [file, page_address] = found->second;
  return {file->function_at(page_address + address % guest_page_size, debug_folder_),
          file->path.filename()};
}

}  // namespace usbeth::lab
