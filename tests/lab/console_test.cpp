#include "lab/console.hpp"

#include <gmock/gmock.h>

#include <algorithm>

namespace usbeth::lab {
namespace {

TEST(Console, NoticesEachKindOfCrashAcrossReads) {
  for (const std::string line :
       {"[ 3.1] BUG: scheduling while atomic", "[ 3.1] watchdog: BUG: soft lockup",
        "[ 3.1] kernel BUG at mm/slub.c:1!", "[ 3.1] general protection fault: 0000 [#1] SMP",
        "[ 3.1] Kernel panic - not syncing"}) {
    Console console;
    console.append(line.substr(0, 9));
    console.append(line.substr(9) + "\r\n[ 3.2] BUG: a later one\r\n");
    EXPECT_EQ(console.crash(), line);
  }
}

TEST(Console, OrdinaryMessagesAreNoCrash) {
  Console console;
  console.append("[ 1.0] DEBUG: on\n[ 1.1] r8152 2-1:1.0 eth0: carrier on\n");
  EXPECT_FALSE(console.crash());
}

TEST(Console, TheTailIsTheLastLinesMadePrintable) {
  Console console;
  for (int i = 0; i < 500; ++i) console.append("line " + std::to_string(i) + "\n");
  console.append("\x1b[2Jlast");
  EXPECT_THAT(console.tail(), testing::EndsWith("  line 499\n  ?[2Jlast\n"));
  EXPECT_EQ(std::ranges::count(console.tail(), '\n'), Console::kept_lines + 1);
}

TEST(Console, NoticesThatTheEventRingOverflowed) {
  Console console;
  console.append("[    5.6] xhci_hcd 0000:00:04.0: xHCI Host Controller\r\n");
  EXPECT_FALSE(console.lost_usb_events());
  console.append("[    5.7] xhci_hcd 0000:00:04.0: ERROR unknown event type 37\r\n[    5.8] x\r\n");
  EXPECT_TRUE(console.lost_usb_events());
}

}  // namespace
}  // namespace usbeth::lab
