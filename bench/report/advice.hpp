// The words for a choice, for a report and for a search.
#pragma once

#include "report/choice.hpp"

namespace usbeth::report {

// Bulk traffic alone flatters a driver that works in batches.
inline constexpr const char* requests_untested =
    "Requests that wait for an answer were not measured, and may be slower.";
// Of a switch between the kernel's drivers.
inline constexpr const char* switch_effect =
    "Writing bConfigurationValue makes a new interface without addresses, and lasts until the next "
    "replug.";

// What is to be said against a choice.
class CaveatFinder {
 public:
  // Notes a rival that the choice does not beat.
  void add_standing(const Comparison& comparison, const std::string& rival);
  // Notes the tests that the choice loses. Of several rivals, each test keeps its strongest.
  void add_losses(const Comparison& comparison, const std::string& rival);

  // The greatest loss first.
  result::Caveats caveats() const;

 private:
  result::Caveats found_;
  std::map<std::string, std::pair<double, result::Loss>> losses_;  // with the gain, by test
};

// Such as "The AX88179 under usbeth is best: FIGURES. It is worse than ax88179_178a at echo
// (0.62×)."
std::string tell_choice(const std::string& name, const std::string& figures,
                        const result::Caveats& caveats);
// The second of those sentences, or nothing.
std::string tell_losses(const result::Caveats& caveats);
// "ax88179_178a at echo (0.62×)"
std::string list_losses(const result::Caveats& caveats);

// What a search concluded. Nothing if the conclusion is none
// that a search would draw. `module` is the kernel's driver, if that is known.
std::string tell_conclusion(const result::Conclusion& saved, const std::string& module);
// "r8152-tuned rps-cpus=1-3"
std::string name_of(const std::string& driver, const result::Settings& settings,
                    const std::string& module);

}  // namespace usbeth::report
