// Instructions by function and core, for each window that the guest has kept.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "lab/board/protocol.hpp"
#include "lab/kernel_symbols.hpp"

namespace usbeth::lab {

class Profile {
 public:
  Profile(const BlockCounts& counts, const board::ControlPage& page)
      : counts_(counts), page_(page) {}

  // The cores must stand still. The first window is open from the start.
  void open_window();
  void close_window();
  void keep_window(std::string label, std::uint64_t bytes);

  bool empty() const { return kept_.empty(); }
  std::string to_text(const std::function<Symbol(const BlockCounts::Block&)>& name) const;

 private:
  struct Window {
    std::string label;
    std::uint64_t bytes = 0;
    std::vector<std::pair<std::size_t, CoreCounts>> blocks;  // by index; those that ran
  };

  std::size_t block_count() const;

  const BlockCounts& counts_;
  const board::ControlPage& page_;
  std::vector<CoreCounts> runs_at_opening_;
  Window last_;
  std::vector<Window> kept_;
};

}  // namespace usbeth::lab
