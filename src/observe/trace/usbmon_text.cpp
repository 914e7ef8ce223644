// A line is: the URB's address, microseconds, S, C or E, then type and direction:bus:device:
// endpoint, the status or a setup packet, isochronous descriptors, the length, and a mark with
// some data. People save it from terminals, so other lines are passed over, with a warning.
#include "trace/usbmon.hpp"

#include <fmt/core.h>

#include "host/fields.hpp"
#include "usbeth/encoding.hpp"
#include "usbeth/error.hpp"

namespace usbeth::trace {
namespace {

using host::number_in;
using Words = std::vector<std::string_view>;

constexpr std::size_t longest_line = 4096;
constexpr std::uint64_t most_idle_lines = 1000;  // in a row, without an event
constexpr Time stamp_period = std::chrono::seconds(4096);

std::optional<Endpoint> parse_text_address(std::string_view word) {
  const Words parts = host::split(word, ":");
  if (parts.size() < 3 || parts.size() > 4 || parts[0].size() != 2) return std::nullopt;
  const std::size_t type = std::string_view("ZICB").find(parts[0][0]);
  const char way = parts[0][1];
  const auto bus = number_in<std::uint16_t>(parts.size() == 4 ? parts[1] : "0");
  const auto device = number_in<std::uint8_t>(parts[parts.size() - 2]);
  const auto number = number_in<std::uint8_t>(parts.back());
  if (type > 3 || (way != 'i' && way != 'o') || !bus || !device || !number) return std::nullopt;
  return Endpoint{*bus, *device, way == 'i', *number, static_cast<TransferType>(type)};
}

std::optional<UrbEvent> parse_text_event(const Words& words, bool may_be_cut) {
  if (words.size() < 6 || words[2].size() != 1) return std::nullopt;
  const auto id = number_in(words[0], 16);
  const auto stamp = number_in<std::uint32_t>(words[1]);
  const auto kind = kind_of_letter(words[2][0]);
  const auto endpoint = parse_text_address(words[3]);
  if (!id || !stamp || !kind || !endpoint) return std::nullopt;

  std::size_t at = 5;
  const auto status = number_in<int>(words[4].substr(0, words[4].find(':')));
  if (!status) {
    if (kind != UrbEvent::Kind::submitted || words[4].size() != 1) return std::nullopt;
    at += 5;  // a setup packet
  } else if (endpoint->type == TransferType::isochronous &&
             words[4].find(':') != std::string_view::npos) {
    for (++at; at < words.size() && words[at].find(':') != std::string_view::npos;) ++at;
  }
  const auto length = at < words.size() ? number_in<std::uint32_t>(words[at]) : std::nullopt;
  // Any length but 0 has a mark after it, so without one it may have lost digits.
  if (!length || (may_be_cut && *length != 0 && at + 1 == words.size())) return std::nullopt;
  return UrbEvent{*kind, *id, Time(*stamp), *endpoint, *length, status.value_or(0)};
}

bool begins_like_event(const Words& words) {
  return words[0].size() >= 8 && number_in(words[0], 16).has_value();
}

class TextReader {
 public:
  // Throws Error if the rest of the file is not worth reading.
  void feed(std::string_view text) {
    for (const char each : text) {
      const bool ends_line = each == '\r' || (each == '\n' && previous_ != '\r');
      previous_ = each;
      if (ends_line) {
        take_line(false);
      } else if (each != '\n') {
        line_ += each;
      }
      if (line_.size() > longest_line) {
        throw Error(fmt::format("line {} is longer than {} bytes", number_ + 1, longest_line));
      }
    }
  }

  Summary finish(std::string damage) {
    if (damage.empty()) take_line(true);
    if (summariser_.empty()) {
      throw Error(damaged_.count != 0
                      ? fmt::format("line {} is damaged, and no line is whole", damaged_.first)
                      : "it is not a pcap, pcapng or usbmon text file");
    }
    Summary summary = summariser_.summary();
    summary.source = "text";
    if (foreign_.count != 0) summary.warnings.push_back(foreign_.describe("not usbmon's"));
    if (damage.empty() && damaged_.count != 0) damage = damaged_.describe("cut short or damaged");
    summary.damage = std::move(damage);
    return summary;
  }

 private:
  struct SkippedLines {
    std::uint64_t count = 0;
    std::uint64_t first = 0;

    void note(std::uint64_t line) { first = count++ == 0 ? line : first; }
    std::string describe(std::string_view fault) const {
      if (count == 1) return fmt::format("line {} is {}", first, fault);
      return fmt::format("line {} and {} more are {}", first, count - 1, fault);
    }
  };

  void take_line(bool may_be_cut) {
    ++number_;
    if (line_.starts_with("\xef\xbb\xbf")) line_.erase(0, 3);
    const Words words = host::words_of(line_);
    if (auto event = parse_text_event(words, may_be_cut)) {
      if (event->time + stamp_period / 2 < last_stamp_) wrapped_ += stamp_period;
      last_stamp_ = event->time;
      event->time += wrapped_;
      summariser_.add(*event);
      last_event_line_ = number_;
    } else if (!words.empty()) {
      (begins_like_event(words) ? damaged_ : foreign_).note(number_);
    }
    line_.clear();
    if (!may_be_cut && number_ - last_event_line_ > most_idle_lines) {
      throw Error(fmt::format("the {} lines after line {} hold no event", most_idle_lines,
                              last_event_line_));
    }
  }

  Summariser summariser_;
  std::string line_;
  char previous_ = 0;
  std::uint64_t number_ = 0;
  std::uint64_t last_event_line_ = 0;
  SkippedLines foreign_, damaged_;
  Time last_stamp_{}, wrapped_{};
};

}  // namespace

Summary read_usbmon_text(std::FILE* file) {
  // Each piece is decoded alone, and it takes four bytes to tell UTF-16. So four are always held
  // back for the next piece.
  constexpr std::size_t piece = 1 << 16, held_back = 4;
  TextReader reader;
  std::string bytes;
  try {
    for (bool more = true; more;) {
      const std::size_t held = bytes.size();
      bytes.resize(piece + held_back);
      bytes.resize(held + std::fread(&bytes[held], 1, bytes.size() - held, file));
      if (std::ferror(file) != 0) throw_errno("reading failed");
      more = bytes.size() == piece + held_back;
      reader.feed(to_utf8(std::string_view(bytes).substr(0, more ? piece : bytes.size())));
      bytes.erase(0, piece);
    }
  } catch (const Error& error) {
    return reader.finish(error.what());
  }
  return reader.finish("");
}

}  // namespace usbeth::trace
