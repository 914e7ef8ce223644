// tests/system/test_units.py compares the reader with systemd itself.
#include "service/unit_file.hpp"

#include <gmock/gmock.h>

#include "../host/fixtures.hpp"

namespace usbeth::service {
namespace {

std::string verdict_on(std::string_view text) {
  const UnitFile file = parse_unit_file(text);
  return testing::error_of(
      [&] { check_unit_file(file, file.variables.contains(options_variable)); });
}

TEST(UnitFile, EverySpellingGivesTheSameWords) {
  for (const char* text : {
           "USBETH_OPTIONS=--chip r8153",
           "  USBETH_OPTIONS = --chip\tr8153 \r\n",
           "; a\n# b\nUSBETH_OPTIONS=\"--chip r8153\"\n",
           "USBETH_OPTIONS='--chip\n  r8153'\n",
           "USBETH_OPTIONS=--chip \\\n r8153\n",
           "USBETH_OPTIONS=\"--ch\\\nip \" 'r8153'\n",
           "USBETH_OPTIONS=--chip 'r8153\n",
           "USBETH_OPTIONS=--wait\nLANG=C\nUSBETH_OPTIONS=--chip \"r81\"53\nmy router\n",
           "\ufeff# USBETH_OPTIONS, as saved on Windows\r\nUSBETH_OPTIONS=--chip r8153\r\n",
       }) {
    SCOPED_TRACE(text);
    EXPECT_EQ(split_unit_options(parse_unit_file(text).variables[options_variable]),
              (Strings{"--chip", "r8153"}));
    EXPECT_EQ(verdict_on(text), "(no error)");
  }
}

TEST(UnitFile, OneWithoutOptionsIsFineUnlessItWasMeantToHaveSome) {
  for (const char* text : {"", "# nothing\n", "USBETH_OPTIONS=\n", "USBETH_BUFFERS=heap\n"}) {
    EXPECT_EQ(verdict_on(text), "(no error)") << text;
  }
  using namespace std::string_view_literals;
  for (const auto& [text, cause] : std::initializer_list<std::pair<std::string_view, const char*>>{
           {"\ufeffUSBETH_OPTIONS=--wait\n", "byte-order mark"},
           {"\xff\xfeU\0S\0"sv, "UTF-16"},
           {"# mine\n\nexport USBETH_OPTIONS=--wait\n", "line 3 .*`export`"},
           {"USBETH_OPTION=--wait\n", "sets USBETH_OPTION but"},
           {"usbeth_options=--wait\n", "sets usbeth_options but"},
           {"USBETH_OPTIONS: --wait\n", "not of the form"},
           {"USBETH_OPTIONS=--chip\u00a0r8153\n", "no-break space"},
           {"--wait\n", "line 1 \\(--wait\\)"},
           {"USBETH_OPTIONS=--wait \\\r\n --port 2-1\r\n", "line 2 \\(--port 2-1\\)"},
       }) {
    EXPECT_THAT(verdict_on(text), ::testing::ContainsRegex(cause));
  }
}

}  // namespace
}  // namespace usbeth::service
