// What is printed last stays on the screen, so the order is set-up, details, results, verdict.
#include <fmt/core.h>

#include <algorithm>
#include <numeric>

#include "base/wrap.hpp"
#include "report/formats.hpp"
#include "report/tables.hpp"

namespace usbeth::report {
namespace {

constexpr std::string_view bold = "1";
constexpr std::string_view faint = "2";
constexpr std::string_view red = "31";
constexpr std::string_view green = "32";
constexpr std::string_view yellow = "33";
constexpr std::size_t gap = 2;
constexpr std::size_t widest_prose = 100;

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
    const std::string heading = plain(table.columns[i].heading);
    std::size_t word = widest_word(heading);
    std::size_t entry = word;
    for (const Row& row : table.rows) {
      const std::string text = plain(row.entries[i].text);
      entry = std::max(entry, width_of(text));
      word = std::max(
          word, table.columns[i].numeric ? width_of(text) : std::min(widest_word(text), room / 4));
    }
    widths.push_back(std::min(std::max(entry, width_of(heading)), room));
    entries.push_back(entry);
    words.push_back(word);
  }
  for (const Widths& floor : {entries, words, Widths(widths.size(), 4)}) {
    while (std::accumulate(widths.begin(), widths.end(), gap * widths.size()) > room) {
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

class Screen {
 public:
  explicit Screen(const Options& options)
      : colour_(options.colour), columns_(std::max(options.columns, 40U)) {}

  std::string text() && { return std::move(text_); }

  void prose(std::string_view sentence, std::string_view style = "", std::string_view lead = "") {
    std::string indent(lead);
    for (const std::string& line :
         wrap(plain(sentence), std::min(columns_, widest_prose) - lead.size())) {
      text_ += indent + styled(line, style) + '\n';
      indent.assign(lead.size(), ' ');
    }
  }

  void passage(std::string_view heading, const Strings& sentences, std::string_view style = "") {
    if (sentences.empty()) return;
    text_ += '\n';
    prose(heading, bold);
    for (const std::string& sentence : sentences) prose(sentence, style, "- ");
  }

  void table(const Table& table, bool emulated) {
    if (table.rows.empty()) return;
    text_ += '\n';
    prose(table.title + (emulated ? " (emulated)" : ""), bold);
    if (!table.note.empty()) prose(table.note, faint);
    const Widths widths = fit_columns(table, columns_);
    Row headings;
    for (const Column& column : table.columns) headings.entries.push_back({column.heading});
    row(table, widths, headings, bold);
    std::string_view group;
    for (const Row& next : table.rows) {
      if (next.group != group) prose(group = next.group);
      row(table, widths, next, "");
    }
  }

 private:
  std::string styled(const std::string& text, std::string_view style) const {
    return colour_ && !style.empty() && !text.empty()
               ? fmt::format("\x1b[{}m{}\x1b[0m", style, text)
               : text;
  }

  void row(const Table& table, const Widths& widths, const Row& row, std::string_view style) {
    std::vector<Strings> lines;
    std::size_t height = 0;
    for (std::size_t i = 0; i < widths.size(); ++i) {
      lines.push_back(wrap(plain(row.entries[i].text), widths[i]));
      height = std::max(height, lines.back().size());
    }
    for (std::size_t y = 0; y < height; ++y) {
      std::string line;
      for (std::size_t i = 0; i < widths.size(); ++i) {
        const std::string part = y < lines[i].size() ? lines[i][y] : "";
        const std::string padding(widths[i] - std::min(widths[i], width_of(part)), ' ');
        const Tone tone = row.entries[i].tone;
        const std::string shown = styled(part, tone == Tone::good  ? green
                                               : tone == Tone::bad ? red
                                                                   : style);
        line +=
            std::string(gap, ' ') + (table.columns[i].numeric ? padding + shown : shown + padding);
      }
      text_ += line.substr(0, line.find_last_not_of(' ') + 1) + '\n';
    }
  }

  bool colour_;
  std::size_t columns_;
  std::string text_;
};

}  // namespace

std::string to_terminal(const Analysis& analysis, const Options& options) {
  const Tables tables = make_tables(analysis, options.brief);
  const bool emulated = analysis.all_emulated;
  Screen screen(options);
  screen.prose(title_of(analysis), bold);
  if (!analysis.emulation.empty()) screen.prose(analysis.emulation, yellow);
  if (analysis.cells.empty()) screen.prose("There are no runs.");
  if (!options.brief) screen.table(tables.setup, false);
  for (const Table& table : tables.details) screen.table(table, emulated);
  for (const Table& table : tables.results) screen.table(table, emulated);
  screen.passage("Runs without figures", analysis.failures, red);
  screen.passage("Warnings", analysis.warnings, yellow);
  for (const Passage& passage : analysis.verdict)
    screen.passage(passage.heading + (emulated ? " (emulated)" : ""), passage.sentences);
  return std::move(screen).text();
}

}  // namespace usbeth::report
