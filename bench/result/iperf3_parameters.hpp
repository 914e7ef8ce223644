// What tells one iperf3 test from another, so that a report pools only real repeats.
// Private to this folder.
#pragma once

#include <span>

#include "result/documents.hpp"

namespace usbeth::result {

// Fills in `workload.parameters`. `outputs` were read from `tests`, which are those of one file.
void fill_parameters(std::span<const Json> tests, std::span<Iperf3Output> outputs);

}  // namespace usbeth::result
