// The text and tables are plain HTML and read without scripts. A chart's data sits in an
// attribute, so nothing from a result is ever inside a script element.
#include <fmt/core.h>

#include "report/charts.hpp"
#include "report/formats.hpp"
#include "report/page.hpp"
#include "report/tables.hpp"

namespace usbeth::report {
namespace {

std::string html_text(std::string_view raw) {
  std::string escaped;
  for (const char c : plain(raw)) {
    escaped += c == '<'    ? "&lt;"
               : c == '>'  ? "&gt;"
               : c == '&'  ? "&amp;"
               : c == '\'' ? "&#39;"
                           : std::string{c};
  }
  return escaped;
}

std::string html_note(std::string_view kind, std::string_view note) {
  return note.empty() ? "" : fmt::format("<p class='{}'>{}</p>\n", kind, html_text(note));
}

std::string html_list(std::string_view kind, std::string_view heading, const Strings& sentences) {
  if (sentences.empty()) return "";
  std::string items;
  for (const std::string& sentence : sentences)
    items += fmt::format("<li>{}</li>\n", html_text(sentence));
  return fmt::format("<section class='{}'>\n<h3>{}</h3>\n<ul>\n{}</ul>\n</section>\n", kind,
                     html_text(heading), items);
}

std::string html_section(std::string_view title, const std::string& body, bool folded) {
  if (!folded) return fmt::format("<section>\n<h2>{}</h2>\n{}</section>\n", html_text(title), body);
  return fmt::format("<details>\n<summary>{}</summary>\n{}</details>\n", html_text(title), body);
}

std::string html_table(const Table& table, bool folded) {
  std::string text = html_note("note", table.note) + "<div class='scroll'><table>\n<thead><tr>";
  if (!table.rows.front().group.empty()) text += "<th>Workload</th>";
  for (const Column& column : table.columns) {
    text += fmt::format("<th class='{}'>{}</th>", column.numeric ? "number" : "",
                        html_text(column.heading));
  }
  text += "</tr></thead>\n<tbody>\n";
  std::string_view group;
  for (const Row& row : table.rows) {
    const bool starts =
        group.empty() && row.group.empty() ? !row.entries[0].text.empty() : row.group != group;
    group = row.group;
    text += starts ? "<tr class='first'>" : "<tr>";
    if (!table.rows.front().group.empty())
      text += fmt::format("<th>{}</th>", starts ? html_text(group) : "");
    for (std::size_t i = 0; i < row.entries.size(); ++i) {
      const Entry& entry = row.entries[i];
      const std::string tone = entry.tone == Tone::good  ? "good"
                               : entry.tone == Tone::bad ? "bad"
                                                         : "";
      text += fmt::format("<td class='{}'>{}</td>",
                          joined({table.columns[i].numeric ? "number" : "", tone}, " "),
                          html_text(entry.text));
    }
    text += "</tr>\n";
  }
  return html_section(table.title, text + "</tbody>\n</table></div>\n", folded);
}

std::string html_chart(const Chart& chart, std::string_view mark) {
  return fmt::format(
      "<figure class='{3}'><figcaption>{0}{1}</figcaption><div><canvas role='img' "
      "aria-label='{0}' data-chart='{2}'></canvas></div></figure>\n",
      html_text(chart.title), mark, html_text(to_json(chart)), chart.type);
}

std::string html_gallery(const Gallery& gallery, std::string_view mark) {
  std::string text = html_note("note", gallery.note) + "<div class='gallery'>\n";
  for (const Chart& chart : gallery.charts) text += html_chart(chart, mark);
  return html_section(gallery.title, text + "</div>\n", gallery.folded);
}

// A command is set apart, to be copied.
std::string html_answer(const Answer& answer) {
  std::string text = "<section class='answer'>\n";
  for (const std::string& sentence : answer.sentences) {
    const auto [words, command] = Answer::parts_of(sentence);
    text += fmt::format("<p>{}{}</p>\n", html_text(words),
                        command.empty() ? "" : " <code>" + html_text(command) + "</code>");
  }
  return text + "</section>\n";
}

std::string html_article(const Analysis& analysis) {
  const Tables tables = make_tables(analysis);
  std::string text = html_answer(analysis.answer) + html_note("emulated", analysis.emulation);
  const std::string_view mark = analysis.all_emulated ? " (emulated)" : "";
  for (const Table& table : tables.ranking) text += html_table(table, false);
  if (const auto chart = ranking_chart(analysis.ranking)) text += html_chart(*chart, mark);
  for (const Table& table : tables.leading) text += html_table(table, false);
  text += html_list("method", "Method", analysis.method);
  text += html_list("warnings", "Warnings", analysis.warnings);
  text += html_list("warnings", "Runs without figures", analysis.failures);
  std::string more_charts, findings;
  for (const Gallery& gallery : make_charts(analysis)) {
    (gallery.folded ? more_charts : text) += html_gallery(gallery, mark);
  }
  text += "<h2>In detail</h2>\n";
  for (const Table& table : tables.results) text += html_table(table, true);
  for (const Passage& passage : analysis.verdict)
    findings += html_list("verdict", passage.heading, passage.sentences);
  if (!findings.empty()) text += html_section("Findings, test by test", findings, true);
  for (const Table& table : tables.details) text += html_table(table, true);
  return text + more_charts;
}

}  // namespace

std::string to_html(const Analysis& analysis) {
  return fmt::format(fmt::runtime(page::layout), fmt::arg("title", html_text(analysis.title)),
                     fmt::arg("style", page::style), fmt::arg("article", html_article(analysis)),
                     fmt::arg("chart_js", page::chart_js), fmt::arg("script", page::script),
                     fmt::arg("saving", page::saving));
}

}  // namespace usbeth::report
