#include "service/unit_file.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cctype>
#include <utility>

#include "host/fields.hpp"
#include "usbeth/error.hpp"
#include "usbeth/log.hpp"

namespace usbeth::service {
namespace {

constexpr std::string_view blanks = " \t", line_ends = "\r\n", spaces = " \t\r\n";
constexpr std::string_view byte_order_mark = "\ufeff";

bool is_among(char c, std::string_view set) { return set.find(c) != set.npos; }

// Removes the text before the first of `ends`, and returns it.
std::string_view take_until(std::string_view& text, std::string_view ends) {
  const std::string_view taken = text.substr(0, text.find_first_of(ends));
  text.remove_prefix(taken.size());
  return taken;
}

// 0 at the end.
char take_one(std::string_view& text) {
  if (text.empty()) return 0;
  const char c = text.front();
  text.remove_prefix(1);
  return c;
}

void skip(std::string_view& text, std::string_view set) {
  text.remove_prefix(std::min(text.find_first_not_of(set), text.size()));
}

// From after the opening quote.
void take_double_quoted(std::string_view& text, std::string& value) {
  for (value += take_until(text, "\"\\"); take_one(text) == '\\';
       value += take_until(text, "\"\\")) {
    const char escaped = take_one(text);
    if (escaped == '\n' || escaped == 0) continue;
    if (!is_among(escaped, "\"\\`$")) value += '\\';
    value += escaped;
  }
}

// Quotes count only at the start of a value, and straight after other quotes.
std::string take_value(std::string_view& text) {
  std::string value;
  for (skip(text, blanks); text.starts_with('"') || text.starts_with('\''); skip(text, blanks)) {
    if (take_one(text) == '"') {
      take_double_quoted(text, value);
    } else {
      value += take_until(text, "'");
      take_one(text);
    }
  }
  std::string_view rest = take_until(text, "\\\r\n");
  for (; text.starts_with('\\'); rest = take_until(text, "\\\r\n")) {
    value += rest;
    take_one(text);
    if (const char escaped = take_one(text); escaped != 0 && !is_among(escaped, line_ends)) {
      value += escaped;
    }
  }
  return value.append(rest.substr(0, rest.find_last_not_of(blanks) + 1));
}

bool is_variable_name(std::string_view name) {
  const auto is_word = [](unsigned char c) { return std::isalnum(c) != 0 || c == '_'; };
  return !name.empty() && !is_among(name[0], "0123456789") && std::ranges::all_of(name, is_word);
}

std::string why_ignored(std::string_view line) {
  if (line.starts_with("\xff\xfe") || line.starts_with("\xfe\xff")) {
    return "the file is in UTF-16; save it as UTF-8, without a byte-order mark (BOM)";
  }
  if (line.starts_with(byte_order_mark)) {
    return "it starts with a byte-order mark (BOM); save the file as UTF-8 without one";
  }
  if (line.starts_with("export")) return "it starts with `export`; remove that word";
  if (line.starts_with('-')) {
    return "options must follow USBETH_OPTIONS=, on its line or after a \\ with a Unix line end";
  }
  return "it is not of the form USBETH_OPTIONS=...";
}

}  // namespace

UnitFile parse_unit_file(std::string_view bytes) {
  UnitFile file;
  std::string_view text = bytes.substr(0, bytes.find('\0'));
  auto counted = text.begin();
  std::size_t number = 1;
  for (skip(text, spaces); !text.empty(); skip(text, spaces)) {
    if (is_among(text[0], "#;")) {
      take_until(text, line_ends);
      continue;
    }
    const auto start = text.begin();
    const std::string_view name = host::trimmed(take_until(text, "=\r\n"));
    if (text.starts_with('=')) {
      take_one(text);
      std::string value = take_value(text);
      if (is_variable_name(name)) {
        file.variables[std::string(name)] = std::move(value);
        continue;
      }
    }
    number += static_cast<std::size_t>(std::count(std::exchange(counted, start), start, '\n'));
    file.ignored.push_back({number, {start, text.begin()}});
  }
  return file;
}

Strings split_unit_options(std::string_view options) {
  Strings words;
  for (skip(options, spaces); !options.empty(); skip(options, spaces)) {
    std::string& word = words.emplace_back();
    char quote = 0;
    while (!options.empty() && (quote != 0 || !is_among(options[0], spaces))) {
      const char c = take_one(options);
      if (c == '\\') {
        if (!options.empty()) word += take_one(options);
      } else if (quote == 0 ? is_among(c, "'\"") : c == quote) {
        quote = quote == 0 ? c : '\0';
      } else {
        word += c;
      }
    }
  }
  return words;
}

void check_unit_file(const UnitFile& file, bool found_options) {
  for (const auto& [number, text] : file.ignored) {
    const std::string_view bare = std::string_view(text).substr(
        text.starts_with(byte_order_mark) ? byte_order_mark.size() : 0);
    if (bare.empty() || is_among(bare[0], "#;")) continue;
    if (found_options && !bare.starts_with('-') && bare.find(options_variable) == bare.npos)
      continue;
    throw UsageError(fmt::format("line {} ({}) would be ignored: {}", number,
                                 printable(bare.substr(0, 60)), why_ignored(text)));
  }
  const auto options = file.variables.find(options_variable);
  // Text from a web page can have one. It separates no words, yet looks like a space in an error.
  if (options != file.variables.end() && options->second.find("\u00a0") != std::string::npos) {
    throw UsageError("USBETH_OPTIONS has a no-break space; type its spaces again");
  }
  if (found_options) return;
  if (options != file.variables.end()) {
    throw UsageError(
        "systemd found no USBETH_OPTIONS in it; if a comment ends in a backslash, remove that");
  }
  for (const auto& [name, value] : file.variables) {
    if (name == "USBETH_BUFFERS") continue;
    throw UsageError(
        fmt::format("it sets {} but not USBETH_OPTIONS; correct the name", name.substr(0, 60)));
  }
}

}  // namespace usbeth::service
