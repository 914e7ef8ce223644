// Files from real machines, which the project does not ship.
#pragma once

#include <gtest/gtest.h>

#include <cstdlib>
#include <filesystem>

namespace usbeth {

// For SetUp(). Skips the test without them, but in CI fails it where they should be.
inline void require_samples(const std::filesystem::path& folder) {
  if (std::filesystem::exists(folder)) return;
  const bool expected =
      std::filesystem::exists(std::filesystem::path(USBETH_SAMPLES).parent_path());
  if (expected && std::getenv("CI") != nullptr) FAIL() << "no samples in " << folder;
  GTEST_SKIP() << "no samples in " << folder;
}

}  // namespace usbeth
