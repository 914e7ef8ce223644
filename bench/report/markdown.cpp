#include <fmt/core.h>

#include <cctype>

#include "report/formats.hpp"
#include "report/tables.hpp"

namespace usbeth::report {
namespace {

bool is_alphanumeric(char c) { return std::isalnum(static_cast<unsigned char>(c)) != 0; }

// Whether the character at `at` could start a list or a heading, or make a bare link.
bool is_markup_here(std::string_view text, std::size_t at) {
  const std::string_view before = text.substr(0, at);
  const std::string_view after = text.substr(at + 1);
  switch (text[at]) {
    case '-':
    case '+':
    case '=':
      return before.empty();
    case ':':
      return after.starts_with("//");
    case '.':
    case ')':
      return before.ends_with("www") ||
             (before.find_first_not_of("0123456789") == std::string_view::npos &&
              (after.empty() || after.front() == ' '));
    case '_':
      return before.empty() || after.empty() || !is_alphanumeric(before.back()) ||
             !is_alphanumeric(after.front());
    default:
      return std::string_view("\\`*[]#|~$@!{}").find(text[at]) != std::string_view::npos;
  }
}

std::string markdown_text(std::string_view raw) {
  std::string text = plain(raw);
  text.erase(0, text.find_first_not_of(' '));
  std::string escaped;
  for (std::size_t at = 0; at < text.size(); ++at) {
    // Not every dialect honours a backslash before these three.
    const char c = text[at];
    escaped += c == '<'                   ? "&lt;"
               : c == '>'                 ? "&gt;"
               : c == '&'                 ? "&amp;"
               : is_markup_here(text, at) ? std::string{'\\', c}
                                          : std::string{c};
  }
  return escaped;
}

std::string markdown_list(std::string_view heading, const Strings& sentences) {
  if (sentences.empty()) return "";
  std::string text = fmt::format("\n## {}\n\n", heading);
  for (const std::string& sentence : sentences)
    text += fmt::format("- {}\n", markdown_text(sentence));
  return text;
}

std::string markdown_table(const Table& table) {
  const bool grouped = !table.rows.front().group.empty();
  std::string text = fmt::format("\n## {}\n\n", table.title);
  if (!table.note.empty()) text += markdown_text(table.note) + "\n\n";
  std::string rule = grouped ? "|---|" : "|";
  text += grouped ? "| Workload |" : "|";
  for (const Column& column : table.columns) {
    text += fmt::format(" {} |", markdown_text(column.heading));
    rule += column.numeric ? "--:|" : "---|";
  }
  text += '\n' + rule + '\n';
  for (const Row& row : table.rows) {
    text += grouped ? fmt::format("| {} |", markdown_text(row.group)) : "|";
    for (const Entry& entry : row.entries) text += fmt::format(" {} |", markdown_text(entry.text));
    text += '\n';
  }
  return text;
}

}  // namespace

std::string to_markdown(const Analysis& analysis) {
  const Tables tables = make_tables(analysis);
  std::string text = fmt::format("# {}\n", markdown_text(analysis.title));
  text += fmt::format("\n{}\n", markdown_text(joined(analysis.answer.sentences, " ")));
  if (!analysis.emulation.empty())
    text += fmt::format("\n**{}**\n", markdown_text(analysis.emulation));
  for (const Table& table : tables.ranking) text += markdown_table(table);
  for (const Table& table : tables.leading) text += markdown_table(table);
  text += markdown_list("Method", analysis.method);
  text += markdown_list("Warnings", analysis.warnings);
  text += markdown_list("Runs without figures", analysis.failures);
  for (const Table& table : tables.results) text += markdown_table(table);
  for (const Passage& passage : analysis.verdict)
    text += markdown_list(passage.heading, passage.sentences);
  for (const Table& table : tables.details) text += markdown_table(table);
  return text;
}

}  // namespace usbeth::report
