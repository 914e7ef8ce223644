#include "host/argv.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cctype>

#include "usbeth/error.hpp"
#include "usbeth/log.hpp"

namespace usbeth::host {

Argv split_words(std::string_view line) {
  Argv words;
  bool in_word = false;
  char open_quote = 0;
  for (std::size_t i = 0; i < line.size(); ++i) {
    const char c = line[i];
    if (open_quote == 0 && (c == ' ' || c == '\t' || c == '\n')) {
      in_word = false;
      continue;
    }
    if (!in_word) words.emplace_back();
    in_word = true;
    const bool escapes = c == '\\' && open_quote != '\'' && i + 1 < line.size() &&
                         (open_quote == 0 || line[i + 1] == '"' || line[i + 1] == '\\');
    if (escapes) {
      words.back() += line[++i];
    } else if (open_quote == 0 && (c == '\'' || c == '"')) {
      open_quote = c;
    } else if (c == open_quote) {
      open_quote = 0;
    } else {
      words.back() += c;
    }
  }
  if (open_quote != 0)
    throw UsageError(fmt::format("a quote is left open in: {}", printable(line)));
  return words;
}

std::string quote(std::string_view word) {
  const auto plain = [](unsigned char c) {
    return std::isalnum(c) != 0 ||
           std::string_view("-_./:=,+@").find(static_cast<char>(c)) != std::string_view::npos;
  };
  if (!word.empty() && std::ranges::all_of(word, plain)) return std::string(word);
  std::string quoted = "'";
  for (const char c : word) quoted += c == '\'' ? std::string("'\\''") : std::string(1, c);
  return quoted + "'";
}

std::string join_quoted(const Argv& words) {
  std::string line;
  for (const auto& word : words) line += (line.empty() ? "" : " ") + quote(word);
  return line;
}

}  // namespace usbeth::host
