#include "lab/command_line.hpp"

#include <gmock/gmock.h>

#include "base/strings.hpp"
#include "usbeth/error.hpp"

namespace usbeth::lab {
namespace {

TEST(CommandLine, TheCommandPassesUnchanged) {
  const Strings command{"a b", "", "--chip", "[x,y]", "--", "-h"};
  Strings arguments{"run", "--chip", "RTL8153", "--"};
  arguments.insert(arguments.end(), command.begin(), command.end());
  EXPECT_EQ(parse_command_line(arguments)->command, command);
}

TEST(CommandLine, FileNamesPassUnchanged) {
  const auto options = *parse_command_line({"bench", "--chip", "r8153", "--board", "pi4", "-o",
                                            "a b", "--console", "c, d", "--profile", "\"e\""});
  EXPECT_EQ(options.bench_output.string(), "a b");
  EXPECT_EQ(options.console_file.string(), "c, d");
  EXPECT_EQ(options.profile_file.string(), "\"e\"");
}

TEST(CommandLine, EmulatorOptionsReachBothAdapters) {
  const auto options = *parse_command_line({"run", "--chip", "r8152", "--chip", "ax88179", "--usb",
                                            "high", "--wire-rate", "0", "--link-speed", "100",
                                            "--timer-restarts", "--", "x"});
  ASSERT_EQ(options.adapters.size(), 2);
  for (unsigned i = 0; i < 2; ++i) {
    const emu::Options& adapter = options.adapters[i];
    EXPECT_EQ(adapter.index, i);
    EXPECT_EQ(adapter.usb, UsbSpeed::high);
    EXPECT_EQ(adapter.wire_rate, 0);
    EXPECT_EQ(adapter.link_speed, 100);
    EXPECT_TRUE(adapter.rx_timer_restarts);
  }
}

TEST(CommandLine, AVariantGoesToTheAdapterThatItFits) {
  const auto options = *parse_command_line(
      {"run", "--chip", "ax88179", "--chip", "r8153", "--variant", "rtl8153a", "--", "x"});
  EXPECT_THAT(options.adapters[0].variants, testing::IsEmpty());
  EXPECT_EQ(options.adapters[1].variants, Strings{"rtl8153a"});
}

TEST(CommandLine, WrongUsageNamesItsCause) {
  const std::vector<std::pair<Strings, std::string>> cases{
      {{"run", "--", "x"}, "--chip"},
      {{"run", "--chip", "e1000", "--", "x"}, "ax88179"},
      {{"run", "--chip", "r8153"}, "give a command"},
      {{"run", "--chip", "r8153", "ls"}, "-- COMMAND"},
      {{"run", "--chip", "r8153", "--kernel", "5.4", "--", "x"}, "6.12"},
      {{"run", "--chip", "r8153", "--variant", "ax88179", "--", "x"}, "ax88179"},
      {{"run", "--chip", "r8153", "--link-speed", "5000", "--", "x"}, "1000"},
      {{"run", "--chip", "r8153", "--timeout", "0", "--", "x"}, "--timeout"},
      {{"run", "--chip", "r8153", "--share", "/no/such/folder", "--", "x"}, "/no/such/folder"},
      {{"run", "--chip", "r8153", "--cpus", "2", "--count-instructions", "--", "x"}, "--cpus 1"},
      {{"run", "--chip", "r8153", "--kvm", "--count-instructions", "--", "x"}, "--kvm"},
      {{"run", "--chip", "r8153", "--kvm", "--serial-cpus", "--", "x"}, "--kvm"},
      {{"run", "--chip", "r8153", "--chip", "r8153", "--chip", "r8153", "--", "x"}, "at most 2"},
      {{"run", "--chip", "r8153", "--board", "pi5", "--", "x"}, "pi4, rockpro64"},
      {{"run", "--chip", "r8153", "--board", "pi4", "--kvm", "--", "x"}, "--kvm"},
      {{"run", "--chip", "r8153", "--board", "pi4", "--cpus", "5", "--", "x"}, "has 4 cores"},
      {{"run", "--chip", "r8153", "--board", "pi4", "--board-mhz", "0", "--", "x"}, "--board-mhz"},
      {{"run", "--chip", "r8153", "--board-mhz", "750", "--", "x"}, "--board"},
      {{"run", "--chip", "r8153", "--profile", "file", "--", "x"}, "--board"},
  };
  for (const auto& usage : cases) {
    EXPECT_THAT([&] { parse_command_line(usage.first); },
                testing::ThrowsMessage<UsageError>(testing::HasSubstr(usage.second)));
  }
}

}  // namespace
}  // namespace usbeth::lab
