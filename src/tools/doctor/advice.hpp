// The advice that several findings share. It is given only where carrying it out changes something.
#pragma once

#include "doctor/examination.hpp"

namespace usbeth::doctor {

// The command that writes a setting.
std::string write_command(std::string_view value, const std::string& path);
std::string tune_command(const ExaminedAdapter& adapter);

bool has_cores(const std::string& mask);
// Whether the interrupt has a thread that runs on other cores only.
bool thread_is_elsewhere(const Examination& exam, unsigned interrupt, unsigned cpu);
// Whether `usbeth tune` would take its packet work off the interrupt's core.
bool tune_would_spread(const ExaminedAdapter& adapter);

// Empty if usbeth cannot drive it, or does so already.
std::optional<Fix> try_usbeth(const ExaminedAdapter& adapter);
// For a machine that cannot keep up with the adapter.
Fix relieve_core(const ExaminedAdapter& adapter);

}  // namespace usbeth::doctor
