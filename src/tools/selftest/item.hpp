#pragma once

#include <string>
#include <string_view>

namespace usbeth::selftest {

enum class Verdict { pass, fail, skip };

constexpr std::string_view name_of(Verdict verdict) {
  if (verdict == Verdict::pass) return "pass";
  return verdict == Verdict::fail ? "fail" : "skip";
}

// It goes into bug reports, so it holds no address.
struct Item {
  std::string name;
  Verdict verdict = Verdict::pass;
  std::string detail;
  std::string option;  // for a failure, the driver's option that avoids it
};

}  // namespace usbeth::selftest
