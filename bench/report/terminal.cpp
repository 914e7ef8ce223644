#include <algorithm>

#include "base/wrap.hpp"
#include "report/formats.hpp"
#include "report/tables.hpp"

namespace usbeth::report {
namespace {

constexpr std::string_view bold = "1";
constexpr std::string_view faint = "2";
constexpr std::string_view red = "31";
constexpr std::string_view yellow = "33";
constexpr std::size_t widest_prose = 100;

class Screen {
 public:
  explicit Screen(const Options& options)
      : colour_(options.colour), columns_(std::max(options.columns, 40U)) {}

  std::string text() && { return std::move(text_); }

  void prose(std::string_view sentence, std::string_view style, std::string_view lead = "") {
    std::string indent(lead);
    for (const std::string& line :
         wrap(plain(sentence), std::min(columns_, widest_prose) - lead.size())) {
      text_ += indent + table::styled(line, colour_ ? style : "") + '\n';
      indent.assign(lead.size(), ' ');
    }
  }

  void passage(std::string_view heading, const Strings& sentences, std::string_view style = "") {
    if (sentences.empty()) return;
    text_ += '\n';
    prose(heading, bold);
    for (const std::string& sentence : sentences) prose(sentence, style, "- ");
  }

  void answer(const Analysis& analysis) {
    text_ += '\n';
    for (const std::string& sentence : analysis.answer.sentences) {
      const auto [words, command] = Answer::parts_of(sentence);
      prose(words, bold);
      // On one line however long, so that it can be copied.
      if (!command.empty()) text_ += "  " + plain(command) + '\n';
    }
    if (!analysis.emulation.empty()) prose(analysis.emulation, yellow);
  }

  void add(Table table, bool emulated) {
    text_ += '\n';
    prose(table.title + (emulated ? " (emulated)" : ""), bold);
    if (!table.note.empty()) prose(table.note, faint);
    for (Column& column : table.columns) column.heading = plain(column.heading);
    for (Row& row : table.rows) {
      row.group = plain(row.group);
      for (Entry& entry : row.entries) entry.text = plain(entry.text);
    }
    text_ += format(table, {.width = columns_, .indent = 2, .colour = colour_});
  }

 private:
  bool colour_;
  std::size_t columns_;
  std::string text_;
};

}  // namespace

std::string to_terminal(const Analysis& analysis, const Options& options) {
  const Tables tables = make_tables(analysis, options.brief);
  const bool emulated = analysis.all_emulated;
  Screen screen(options);
  screen.prose(analysis.title, bold);
  screen.answer(analysis);
  for (const Table& table : tables.ranking) screen.add(table, emulated);
  for (const Table& table : tables.leading) screen.add(table, emulated);
  screen.passage("Method", analysis.method);
  screen.passage("Warnings", analysis.warnings, yellow);
  screen.passage("Runs without figures", analysis.failures, red);
  for (const Table& table : tables.results) screen.add(table, emulated);
  if (options.brief) return std::move(screen).text();
  for (const Passage& passage : analysis.verdict)
    screen.passage(passage.heading + (emulated ? " (emulated)" : ""), passage.sentences);
  for (const Table& table : tables.details) screen.add(table, emulated);
  screen.answer(analysis);  // again, as only the end stays on the screen
  return std::move(screen).text();
}

}  // namespace usbeth::report
