// A row is a label, a count for each CPU, the interrupt chip, its own number and trigger, and the
// handlers between commas. Chips and handlers may both have spaces in their names, so the
// trigger is what tells them apart.
#include "host/interrupts.hpp"

#include <algorithm>
#include <array>
#include <numeric>
#include <tuple>

#include "host/fields.hpp"
#include "usbeth/encoding.hpp"

namespace usbeth::host {
namespace {

bool is_trigger(std::string_view word) {
  return word == "Level" || word == "Edge" || word.ends_with("-edge") || word.ends_with("-level") ||
         word.ends_with("-fasteoi");
}

std::string_view text_from(std::string_view whole, const char* start) {
  return whole.substr(static_cast<std::size_t>(start - whole.data()));
}

std::vector<std::string> handlers_in(std::string_view description) {
  const auto words = words_of(description.substr(0, description.find(", ")));
  if (words.empty()) return {};
  // From the end, as a chip may be called "ARMCTRL-level".
  const auto trigger = std::find_if(words.rbegin(), words.rend(), is_trigger);
  const char* start =
      trigger != words.rend() ? trigger->data() + trigger->size() : words.back().data();
  const auto names = split(text_from(description, start), ",");
  return {names.begin(), names.end()};
}

std::vector<unsigned> heading_cpus(std::string_view line) {
  std::vector<unsigned> cpus;
  for (const auto word : words_of(line)) {
    if (const auto cpu = number_after("CPU", word)) cpus.push_back(*cpu);
  }
  return cpus;
}

// What a terminal or a web page adds to a copy: colour codes, and spaces of other kinds.
std::string without_decoration(std::string_view text) {
  constexpr std::array<std::string_view, 8> spaces{"\u00a0", "\u2002", "\u2003", "\u2007",
                                                   "\u2009", "\u202f", "\u3000", "&nbsp;"};
  constexpr std::array<std::string_view, 5> invisible{"\ufeff", "\u200b", "\u2060", "\x1b", "^["};
  std::string plain;
  while (!text.empty()) {
    const auto skip = [&](std::string_view start) {
      const bool found = text.starts_with(start);
      if (found) text.remove_prefix(start.size());
      return found;
    };
    const std::size_t ordinary = text.find_first_of("\xc2\xe2\xe3\xef\x1b&^[");
    plain += text.substr(0, ordinary);
    text.remove_prefix(std::min(ordinary, text.size()));
    if (text.empty() || std::ranges::any_of(invisible, skip)) continue;
    if (std::ranges::any_of(spaces, skip)) {
      plain += ' ';
    } else if (const std::size_t end = text.find_first_not_of("0123456789;", 1);
               text[0] == '[' && end != text.npos && (text[end] == 'm' || text[end] == 'K')) {
      text.remove_prefix(end + 1);
    } else {
      plain += text[0];
      text.remove_prefix(1);
    }
  }
  return plain;
}

// The label ends the word before the counts. What comes before it is a line's number, a file's name
// or a mark of quotation.
std::optional<Interrupt> parse_interrupt_row(std::string_view line) {
  const auto words = words_of(line);
  const auto is_label = [](std::string_view word) {
    return word.size() > 1 && word.ends_with(':');
  };
  auto word = std::ranges::find_if(words, is_label);
  while (word != words.end() && word + 1 != words.end() && is_label(word[1])) ++word;
  if (word == words.end()) return std::nullopt;
  std::string_view label = word->substr(0, word->size() - 1);
  label.remove_prefix(label.find_last_of(":->") + 1);
  Interrupt row{.label = std::string(label), .number = number_in<unsigned>(label)};
  while (++word != words.end()) {
    const auto count = number_in(*word);
    if (!count) {
      row.chip = *word;
      if (row.number) row.handlers = handlers_in(text_from(line, &word->front()));
      break;
    }
    row.counts.push_back(*count);
  }
  return row;
}

// A row or the heading, and the lines after it that are neither. They may be the rest of it.
struct Paragraph {
  std::string_view first;
  std::optional<Interrupt> row;  // as the first line reads alone
  std::vector<std::string_view> rest;

  // A terminal wraps in the middle of a word, and a mail program in place of a space.
  std::string joined(std::string_view separator) const {
    std::string text(first);
    for (const auto line : rest) text.append(separator).append(line);
    return text;
  }
};

// Unlike a prompt, a fence or an ellipsis.
bool may_continue_row(std::string_view line) {
  return line.find_first_of("$#`?") == line.npos && line.find("..") == line.npos;
}

std::vector<Paragraph> paragraphs_of(std::string_view text) {
  std::vector<Paragraph> paragraphs;
  bool open = false;
  while (!text.empty()) {
    std::string_view line = text.substr(0, text.find_first_of("\r\n"));
    text.remove_prefix(line.size());
    text.remove_prefix(text.starts_with("\r\n") ? 2 : std::min<std::size_t>(text.size(), 1));
    auto row = parse_interrupt_row(line);
    const bool is_heading = !heading_cpus(line).empty() && (!row || row->counts.empty());
    // These look like rows: a heading after a line's number, and "xhci-hcd:" wrapped at its colon.
    if (is_heading || (row && !row->number && line.ends_with(':'))) row.reset();
    if (row || (is_heading && (!open || paragraphs.back().row))) {
      paragraphs.push_back({line, std::move(row)});
      open = true;
    } else if (open && !line.empty() && may_continue_row(line)) {
      if (line.starts_with("> ")) line.remove_prefix(2);
      paragraphs.back().rest.push_back(line);
    } else {
      open = false;
    }
  }
  return paragraphs;
}

std::vector<unsigned> read_heading(const Paragraph& heading) {
  return std::ranges::max({heading_cpus(heading.joined("")), heading_cpus(heading.joined(" "))}, {},
                          [](const auto& cpus) { return cpus.size(); });
}

// Higher is more like a whole row. `columns` is 0 if it is not known.
auto wholeness(std::string_view text, const Interrupt& row, std::size_t columns) {
  int whole_names = 0;
  for (const std::string_view name : row.handlers) {
    const std::size_t bus = name.find(":usb");
    if (name.ends_with("_hcd")) whole_names += 1;
    if (bus != name.npos && number_in(name.substr(bus + 4))) whole_names += 2;
  }
  return std::tuple(row.counts.size() == columns, std::ranges::count_if(words_of(text), is_trigger),
                    !row.usb_host().empty(), whole_names);
}

Interrupt read_row(Paragraph& paragraph, std::size_t columns) {
  Interrupt best = std::move(*paragraph.row);
  if (paragraph.rest.empty()) return best;
  auto to_beat = wholeness(paragraph.first, best, columns);
  for (const char* separator : {"", " "}) {
    const std::string text = paragraph.joined(separator);
    auto row = parse_interrupt_row(text);
    if (!row || row->label != best.label) continue;
    const auto score = wholeness(text, *row, columns);
    if (score > to_beat) {
      best = std::move(*row);
      to_beat = score;
    } else if (score == to_beat && row->counts != best.counts) {
      best.misaligned = true;  // the break is between digits, and no heading tells how to mend it
    }
  }
  return best;
}

}  // namespace

std::uint64_t Interrupt::total() const {
  return std::accumulate(counts.begin(), counts.end(), std::uint64_t{0});
}

// "BRCM STB PCIe MSI", "BRCM-PCI-MSI-…" and "Brcm_MSI" are chained behind a Pi 4's PCIe bridge.
// "ARMCTRL-level" is the controller of the earlier ones, which has no affinity.
bool Interrupt::is_stuck() const {
  return chip.starts_with("BRCM") || chip == "Brcm_MSI" || chip.starts_with("ARMCTRL");
}

bool Interrupt::is_garbled() const {
  const bool number_for_chip =
      !chip.empty() && chip.find_first_not_of("0123456789,.'") == chip.npos;
  return counts.empty() || misaligned || number_for_chip;
}

std::string_view Interrupt::usb_host() const {
  constexpr std::array<std::string_view, 6> kinds{"xhci", "ehci", "ohci",
                                                  "uhci", "dwc2", "dwc_otg"};
  for (const std::string_view kind : kinds) {
    for (const std::string& handler : handlers) {
      if (handler.starts_with(kind)) return kind;
    }
  }
  return {};
}

const Interrupt* InterruptTable::find(unsigned number) const {
  const auto found = std::ranges::find(rows, std::optional(number), &Interrupt::number);
  return found == rows.end() ? nullptr : &*found;
}

std::optional<unsigned> InterruptTable::busiest_cpu(const Interrupt& row) const {
  if (row.total() == 0) return std::nullopt;
  return cpus.at(
      static_cast<std::size_t>(std::ranges::max_element(row.counts) - row.counts.begin()));
}

InterruptTable parse_interrupts(std::string_view text) {
  InterruptTable table;
  const std::string plain = without_decoration(text);
  for (Paragraph& paragraph : paragraphs_of(plain)) {
    if (paragraph.row) {
      table.rows.push_back(read_row(paragraph, table.cpus.size()));
    } else if (table.cpus.empty()) {
      table.cpus = read_heading(paragraph);
    }
  }
  // If several rows disagree with the heading and none agrees, the fault is the heading's.
  const auto fits = [&](const Interrupt& row) { return row.counts.size() == table.cpus.size(); };
  if (!table.cpus.empty() && (table.rows.size() == 1 || std::ranges::any_of(table.rows, fits))) {
    for (Interrupt& row : table.rows) row.misaligned |= !fits(row);
  }
  // Where the heading is lost or cut short, assume that the CPUs are numbered consecutively.
  for (const Interrupt& row : table.rows) {
    while (table.cpus.size() < row.counts.size()) {
      table.cpus.push_back(table.cpus.empty() ? 0 : table.cpus.back() + 1);
    }
  }
  return table;
}

InterruptTable read_interrupts(const SystemFiles& files) {
  return parse_interrupts(to_utf8(files.read("/proc/interrupts").value_or("")));
}

}  // namespace usbeth::host
