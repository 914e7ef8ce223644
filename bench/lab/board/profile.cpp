#include "lab/board/profile.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <numeric>
#include <utility>

#include "base/table.hpp"
#include "usbeth/log.hpp"

namespace usbeth::lab {
namespace {

// A function with less than 1/N of a window's instructions gets no row of its own.
constexpr std::uint64_t smallest_share = 10'000;

std::uint64_t sum_of(const CoreCounts& counts) {
  return std::accumulate(counts.begin(), counts.end(), std::uint64_t{0});
}

void add_to(CoreCounts& total, const CoreCounts& more) {
  std::ranges::transform(total, more, total.begin(), std::plus());
}

class ProfileTable {
 public:
  ProfileTable(std::size_t cores, std::uint64_t bytes) : cores_(cores), bytes_(bytes) {
    table.columns.push_back({"all", true, 10});
    for (std::size_t cpu = 0; cpu < cores; ++cpu)
      table.columns.push_back({fmt::format("CPU{}", cpu), true, 7});
    table.columns.insert(table.columns.end(), {{"file", false, 21}, {"function"}});
  }

  void add_row(const Symbol& symbol, const CoreCounts& counts) {
    Strings row{figure(sum_of(counts))};
    for (std::size_t cpu = 0; cpu < cores_; ++cpu) row.push_back(figure(counts.at(cpu)));
    append(row, {symbol.file, symbol.function});
    table.add(row);
  }

  // The largest first.
  void add_rows(const std::map<Symbol, CoreCounts>& rows) {
    std::multimap<std::uint64_t, Symbol, std::greater<>> by_sum;
    for (const auto& [symbol, counts] : rows) by_sum.emplace(sum_of(counts), symbol);
    for (const auto& [sum, symbol] : by_sum) add_row(symbol, rows.at(symbol));
  }

  table::Table table;

 private:
  std::string figure(std::uint64_t instructions) const {
    if (bytes_ == 0) return std::to_string(instructions);
    return fmt::format("{:.4f}", static_cast<double>(instructions) / static_cast<double>(bytes_));
  }

  std::size_t cores_;
  std::uint64_t bytes_;
};

}  // namespace

std::size_t Profile::block_count() const {
  return std::min<std::size_t>(counts_.size, counts_.blocks.size());
}

void Profile::open_window() {
  runs_at_opening_.resize(block_count());
  for (std::size_t i = 0; i < runs_at_opening_.size(); ++i)
    runs_at_opening_[i] = counts_.blocks[i].runs;
}

void Profile::close_window() {
  last_ = {};
  runs_at_opening_.resize(block_count());
  for (std::size_t i = 0; i < runs_at_opening_.size(); ++i) {
    const BlockCounts::Block& block = counts_.blocks[i];
    if (block.runs == runs_at_opening_[i]) continue;
    CoreCounts& instructions = last_.blocks.emplace_back(i, CoreCounts{}).second;
    std::ranges::transform(
        block.runs, runs_at_opening_[i], instructions.begin(),
        [&](auto now, auto before) { return (now - before) * block.instructions; });
  }
}

void Profile::keep_window(std::string label, std::uint64_t bytes) {
  last_.label = std::move(label);
  last_.bytes = bytes;
  kept_.push_back(std::exchange(last_, {}));
}

std::string Profile::to_text(const std::function<Symbol(const BlockCounts::Block&)>& name) const {
  std::string text =
      fmt::format("# Instructions on {}, not on hardware.\n", page_.description.get());
  std::map<std::size_t, Symbol> names;
  for (const Window& window : kept_) {
    std::map<Symbol, CoreCounts> functions;
    CoreCounts all{};
    for (const auto& [index, instructions] : window.blocks) {
      if (!names.contains(index)) names[index] = name(counts_.blocks[index]);
      add_to(functions[names[index]], instructions);
      add_to(all, instructions);
    }

    std::map<Symbol, CoreCounts> files;
    std::map<Symbol, CoreCounts> rows;
    for (const auto& [symbol, counts] : functions) {
      add_to(files[{"(total)", symbol.file}], counts);
      const bool small = sum_of(counts) < sum_of(all) / smallest_share;
      add_to(rows[small ? Symbol{"(the rest)", symbol.file} : symbol], counts);
    }
    ProfileTable table(page_.core_count, window.bytes);
    table.add_row({"(total)", "all"}, all);
    table.add_rows(files);
    table.add_rows(rows);
    text +=
        fmt::format("\n## {}: {}\n{}", printable(window.label),
                    window.bytes == 0 ? "instructions"
                                      : fmt::format("instructions per byte, of {}", window.bytes),
                    format(table.table));
  }
  return text;
}

}  // namespace usbeth::lab
