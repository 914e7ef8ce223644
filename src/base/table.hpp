// Tables as a terminal shows them, for every command.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "base/strings.hpp"

namespace usbeth::table {

enum class Tone { plain, good, bad };

struct Entry {
  std::string text;
  Tone tone = Tone::plain;
};

struct Column {
  std::string heading;
  bool numeric = false;         // so aligned to the right
  std::size_t least_width = 0;  // keeps a table that is printed again and again in line
};

struct Row {
  std::string group;  // printed above the first of the adjacent rows that share it
  std::vector<Entry> entries;
};

struct Table {
  std::string title;  // these two are for the caller to print
  std::string note;
  std::vector<Column> columns;
  std::vector<Row> rows;

  // One for each column.
  void add(const Strings& texts);
};

struct Style {
  std::size_t width = SIZE_MAX;  // text is wrapped to fit
  std::size_t indent = 0;
  bool colour = false;
  bool headings = true;
};

// Control characters become '?'.
std::string format(const Table& table, const Style& style = {});

// With an ANSI style, such as "1" for bold. An empty one changes nothing.
std::string styled(const std::string& text, std::string_view style);

}  // namespace usbeth::table
