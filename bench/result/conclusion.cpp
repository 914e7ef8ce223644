#include "result/conclusion.hpp"

#include <algorithm>
#include <charconv>
#include <sstream>

namespace usbeth::result {
namespace {

// Removes the text up to and with `mark`, and says whether there was one.
bool skip_past(std::string_view& text, std::string_view mark) {
  const std::size_t at = text.find(mark);
  if (at != text.npos) text.remove_prefix(at + mark.size());
  return at != text.npos;
}

std::optional<double> leading_number(std::string_view text) {
  double value = 0;
  const auto read = std::from_chars(text.data(), text.data() + text.size(), value);
  return read.ec == std::errc{} ? std::optional(value) : std::nullopt;
}

// From "usbeth cpu=1 no-gro: 1467 Mbit/s against your 112 Mbit/s", or in a tie from
// "usbeth cpu=1 changes less, and gives 1467 Mbit/s against your 112 Mbit/s".
void read_choice(std::string_view text, Conclusion& found) {
  const bool tie = found.verdict == "tie";
  const std::size_t end = tie ? std::min({text.find(" gives "), text.find(" changes less"),
                                          text.find(" did better against")})
                              : text.find(": ");
  std::istringstream words{std::string(text.substr(0, end))};
  words >> found.driver;
  for (std::string word; words >> word;) {
    const std::size_t equals = word.find('=');
    found.settings[word.substr(0, equals)] = equals != word.npos ? word.substr(equals + 1) : "";
  }
  if (!skip_past(text, tie ? " gives " : ": ")) return;
  found.value = leading_number(text);
  found.metric = text.find(" Mbit/s against") != text.npos ? "total_mbit"
                 : text.find(" ms against") != text.npos   ? "rtt_p99_ms"
                                                           : "cores_per_gbit";
  if (skip_past(text, " against your ")) found.current_value = leading_number(text);
}

}  // namespace

std::optional<Conclusion> conclusion_in(const std::vector<std::string>& advice) {
  if (advice.empty()) return std::nullopt;
  std::string_view answer = advice.front();
  const auto has = [](std::string_view text, const char* part) {
    return text.find(part) != text.npos;
  };
  Conclusion found{.cut_short = has(answer, "Some settings were not tried"),
                   .replaces_usbeth = has(advice.back(), "systemctl disable"),
                   .early = has(advice.back(), "usbeth-early@")};
  for (const char* flag : {"--no-adopt", "--no-carry-back"}) {
    if (has(advice.back(), flag)) found.takeover_flags.emplace_back(flag);
  }
  if (answer.starts_with("Keep what you have.")) {
    found.verdict = "keep";
  } else if (answer.starts_with("The time ran out")) {
    found.verdict = "out-of-time";
  } else if (skip_past(answer, "The best set-up is ")) {
    found.verdict = "winner";
    read_choice(answer, found);
  } else if (skip_past(answer, "There is no single winner: ")) {
    found.verdict = "tie";
    skip_past(answer, "show no clear difference. ");
    read_choice(answer, found);
  } else {
    return std::nullopt;
  }
  return found;
}

}  // namespace usbeth::result
