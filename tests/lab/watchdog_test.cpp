#include "lab/watchdog.hpp"

#include <gtest/gtest.h>

namespace usbeth::lab {
namespace {

TEST(Watchdog, NamesWhereEachCoreIs) {
  const KernelSymbols symbols(
      "usbnet 65536 1 ax88179_178a, Live 0xffff800070000000\n"
      "tun 61440 0 - Live 0xffff800071000000\n"
      "ffff800071000100 t tun_get_user\t[tun]\n"
      "ffff800080010000 T cpu_do_idle\n"
      "ffff800080010004 t $x\n"
      "ffff800080010008 d some_data\n");
  EXPECT_EQ(
      describe_cores("CPU#0\r\n PC=ffff800080010010 X00=0\r\nCPU#1\r\n PC=ffff800070000040\r\n"
                     "CPU#2\r\nRIP=ffff800071000104 RFL=2\r\nCPU#3\r\nRIP=0000000000401000",
                     symbols),
      "CPU0 is at 0xffff800080010010, in cpu_do_idle (kernel); "
      "CPU1 is at 0xffff800070000040, in ? ([usbnet]); "
      "CPU2 is at 0xffff800071000104, in tun_get_user ([tun]); "
      "CPU3 is at 0x401000, outside the kernel");
  EXPECT_EQ(describe_cores("", symbols), "QEMU does not answer either");
}

}  // namespace
}  // namespace usbeth::lab
