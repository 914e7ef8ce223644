#include <fmt/core.h>

#include <CLI/CLI.hpp>
#include <algorithm>
#include <filesystem>
#include <memory>

#include "base/json.hpp"
#include "base/wrap.hpp"
#include "cli/commands.hpp"
#include "doctor/live_facts.hpp"
#include "doctor/snapshot.hpp"
#include "drivers/families.hpp"
#include "host/interrupts.hpp"
#include "usbeth/log.hpp"
#include "usbeth/terminal.hpp"

namespace usbeth::cli {
namespace {

using Findings = std::vector<doctor::Finding>;

struct DoctorArguments {
  std::optional<std::string> root;
  std::string save;
  bool json = false;
};

void print_paragraph(std::string label, std::size_t indent, const std::string& text) {
  const auto width = terminal::columns();
  const bool fits = !width || *width < indent + 20;
  for (const auto& line : fits ? std::vector{text} : wrap(text, *width - indent)) {
    fmt::print("{}{}\n", std::exchange(label, std::string(indent, ' ')), line);
  }
}

void print_advice(const doctor::Finding& finding, std::size_t indent) {
  if (finding.level == doctor::Level::ok) return;
  const std::string margin(indent, ' ');
  print_paragraph(margin + "effect: ", indent + 8, finding.effect);
  const auto& [words, command] = finding.fix;
  if (!words.empty())
    print_paragraph(margin + "fix:    ", indent + 8, words + (command.empty() ? "" : ":"));
  // In a line of its own, so that it can be pasted.
  if (!command.empty()) fmt::print("{}{:<8}{}\n", margin, words.empty() ? "fix:" : "", command);
}

void print_likeliest_cause(const Findings& findings) {
  const doctor::Finding* cause = doctor::likeliest_cause(findings);
  if (cause == nullptr) {
    return print_paragraph("", 0, "No cause found. Run usbeth doctor while the adapter is slow.");
  }
  const char* heading =
      cause->level == doctor::Level::problem ? "Likeliest cause" : "Likeliest cause, if it is slow";
  print_paragraph(
      "", 0,
      fmt::format("{}: {}: {}", hides_causes(*cause) ? "Cannot tell the cause" : heading,
                  cause->subject, cause->fact));
  print_advice(*cause, 2);
}

void print_findings(const Findings& findings) {
  using doctor::Level;
  print_likeliest_cause(findings);
  std::string subject;
  for (const doctor::Finding& finding : findings) {
    if (finding.subject != subject) fmt::print("\n{}\n", finding.subject);
    subject = finding.subject;
    using enum terminal::Colour;
    const auto colour = std::array{green, yellow, red}.at(static_cast<std::size_t>(finding.level));
    print_paragraph("  " + terminal::paint(fmt::format("{:<9}", name_of(finding.level)), colour),
                    11, finding.fact);
    print_advice(finding, 11);
  }
  const auto count = [&](Level level) {
    const auto n = std::ranges::count(findings, level, &doctor::Finding::level);
    return fmt::format("{} {}{}", n, name_of(level), n == 1 ? "" : "s");
  };
  fmt::print("\n{}, {}\n", count(Level::problem), count(Level::note));
}

Json finding_as_json(const doctor::Finding& finding) {
  return {{"subject", finding.subject},
          {"topic", finding.topic},
          {"level", name_of(finding.level)},
          {"fact", finding.fact},
          {"effect", or_null(finding.effect)},
          {"fix", or_null(finding.fix.text())},
          {"command", or_null(finding.fix.command)}};
}

void print_findings_as_json(const Findings& findings, const host::InterruptTable& table) {
  const doctor::Finding* cause = doctor::likeliest_cause(findings);
  Json document{{"likeliest_cause", cause != nullptr ? finding_as_json(*cause) : Json()},
                {"findings", Json::array()},
                {"usb_interrupts", Json::array()}};
  for (const doctor::Finding& each : findings)
    document["findings"].push_back(finding_as_json(each));
  for (const host::Interrupt& row : table.rows) {
    if (!row.number || row.usb_host().empty() || row.is_garbled()) continue;
    Json counts = Json::array();
    for (std::size_t i = 0; i < row.counts.size(); ++i) {
      counts.push_back({{"cpu", table.cpus[i]}, {"count", row.counts[i]}});
    }
    document["usb_interrupts"].push_back({{"number", *row.number},
                                          {"controller", row.usb_host()},
                                          {"handlers", row.handlers},
                                          {"total", row.total()},
                                          {"busiest_cpu", or_null(table.busiest_cpu(row))},
                                          {"cpus", counts}});
  }
  fmt::print("{}", json_text(document));
}

int examine_machine(const DoctorArguments& arguments) {
  std::error_code ignored;
  if (arguments.root && !std::filesystem::is_directory(*arguments.root, ignored)) {
    throw Error(fmt::format("--root: '{}' is not a folder; give one that holds proc/ or sys/",
                            *arguments.root));
  }
  const host::SystemFiles files(arguments.root.value_or(""));
  const auto live = arguments.root ? doctor::load_live_facts(files) : doctor::gather_live_facts();
  host::SystemFiles::Uses uses;
  const Findings findings = doctor::examine(files.noting(uses), live, drivers::families());
  if (findings.empty()) {
    throw Error(fmt::format(
        "'{}' holds nothing to go by; it needs at least proc/interrupts, of at most 16 MiB",
        arguments.root.value_or("/")));
  }
  if (!arguments.save.empty()) doctor::save_snapshot(arguments.save, files, uses, live);
  if (arguments.json) {
    print_findings_as_json(findings, host::read_interrupts(files));
  } else {
    print_findings(findings);
  }
  if (!arguments.save.empty()) log::info("saved a snapshot, for --root, in " + arguments.save);
  return 0;
}

}  // namespace

Action add_doctor(CLI::App& app) {
  const auto arguments = std::make_shared<DoctorArguments>();
  app.add_option("--save", arguments->save, "Also copy what it read into this new folder")
      ->type_name("DIR");
  app.add_option("--root", arguments->root, "Read such a snapshot, or any copy of proc/ and sys/")
      ->type_name("DIR");
  app.add_flag("--json", arguments->json, "Print JSON");
  app.footer(
      "It changes nothing, and needs no root.\n\nExamples:\n  usbeth doctor\n"
      "  usbeth doctor --save snapshot");
  return [arguments] { return examine_machine(*arguments); };
}

}  // namespace usbeth::cli
