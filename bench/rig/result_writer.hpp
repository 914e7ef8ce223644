// The result as it grows: saved along the way, and told line by line.
#pragma once

#include <filesystem>
#include <string>

#include "result/result.hpp"
#include "rig/plan.hpp"

namespace usbeth::rig {

class ResultWriter {
 public:
  // Describes the machine. Throws Error if the result could not be saved.
  explicit ResultWriter(const Options& options);

  result::Result& result() { return result_; }
  const std::filesystem::path& path() const { return path_; }

  // Saves too, so that even a crash loses little.
  void add(result::Run run);
  // Throws Error.
  void save();

 private:
  result::Result result_;
  std::filesystem::path path_;
  double next_save_ = 0;
};

result::Run blank_run(const std::string& adapter, const Step& step);
// Such as "TX 941, RX 400 Mbit/s", or why there is no figure.
std::string summarise(const result::Result& result, const result::Run& run, const Load& load);

}  // namespace usbeth::rig
