#include "base/table.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <numeric>

#include "base/wrap.hpp"
#include "usbeth/log.hpp"

namespace usbeth::table {
namespace {

constexpr std::size_t gap = 2;
constexpr std::string_view bold = "1", red = "31", green = "32";

using Widths = std::vector<std::size_t>;

std::size_t widest_word(std::string_view text) {
  std::size_t widest = 0;
  for (std::size_t start = 0; start < text.size();) {
    const std::size_t end = std::min(text.find(' ', start), text.size());
    widest = std::max(widest, width_of(text.substr(start, end - start)));
    start = end + 1;
  }
  return widest;
}

// To fit, headings break first, then entries at their spaces, and only then words.
Widths fit_columns(const Table& table, std::size_t room) {
  Widths widths, entries, words;
  for (std::size_t i = 0; i < table.columns.size(); ++i) {
    const std::string heading = printable(table.columns[i].heading);
    std::size_t word = widest_word(heading);
    std::size_t entry = word;
    for (const Row& row : table.rows) {
      const std::string text = printable(row.entries[i].text);
      entry = std::max(entry, width_of(text));
      word = std::max(
          word, table.columns[i].numeric ? width_of(text) : std::min(widest_word(text), room / 4));
    }
    widths.push_back(
        std::min(std::max({entry, width_of(heading), table.columns[i].least_width}), room));
    entries.push_back(entry);
    words.push_back(word);
  }
  for (const Widths& floor : {entries, words, Widths(widths.size(), 4)}) {
    while (std::accumulate(widths.begin(), widths.end(), gap * (widths.size() - 1)) > room) {
      std::size_t* widest = nullptr;
      for (std::size_t i = 0; i < widths.size(); ++i) {
        if (widths[i] > floor[i] && (widest == nullptr || widths[i] > *widest)) widest = &widths[i];
      }
      if (widest == nullptr) break;
      --*widest;
    }
  }
  return widths;
}

std::string format_row(const Table& table, const Widths& widths, const Row& row, const Style& style,
                       std::string_view usual) {
  std::vector<Strings> parts;
  std::size_t height = 0;
  for (std::size_t i = 0; i < widths.size(); ++i) {
    parts.push_back(wrap(printable(row.entries[i].text), widths[i]));
    height = std::max(height, parts.back().size());
  }
  std::string text;
  for (std::size_t y = 0; y < height; ++y) {
    std::string line(style.indent, ' ');
    for (std::size_t i = 0; i < widths.size(); ++i) {
      const std::string part = y < parts[i].size() ? parts[i][y] : "";
      const std::string padding(widths[i] - std::min(widths[i], width_of(part)), ' ');
      const Tone tone = row.entries[i].tone;
      const auto colour = tone == Tone::good ? green : tone == Tone::bad ? red : usual;
      const std::string shown = style.colour ? styled(part, colour) : part;
      line +=
          (table.columns[i].numeric ? padding + shown : shown + padding) + std::string(gap, ' ');
    }
    text += line.substr(0, line.find_last_not_of(' ') + 1) + '\n';
  }
  return text;
}

}  // namespace

void Table::add(const Strings& texts) {
  Row& row = rows.emplace_back();
  for (const auto& text : texts) row.entries.push_back({text});
}

std::string styled(const std::string& text, std::string_view style) {
  return style.empty() || text.empty() ? text : fmt::format("\x1b[{}m{}\x1b[0m", style, text);
}

std::string format(const Table& table, const Style& style) {
  const Widths widths = fit_columns(table, style.width - style.indent);
  Row headings;
  for (const Column& column : table.columns) headings.entries.push_back({column.heading});
  std::string text = style.headings ? format_row(table, widths, headings, style, bold) : "";
  std::string_view group;
  for (const Row& row : table.rows) {
    if (row.group != group) {
      for (const auto& line : wrap(printable(group = row.group), style.width)) text += line + '\n';
    }
    text += format_row(table, widths, row, style, "");
  }
  return text;
}

}  // namespace usbeth::table
