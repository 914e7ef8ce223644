#include "drivers/families.hpp"

#include <gmock/gmock.h>

namespace usbeth::drivers {
namespace {

TEST(Families, AreFoundByAnyNameInAnyCase) {
  for (const char* name : {"r8153", "RTL8153", "R8152"}) EXPECT_EQ(find_family(name).name, "r8153");
  for (const char* name : {"r8156", "RTL8156"}) EXPECT_EQ(find_family(name).name, "r8156");
  EXPECT_EQ(find_family("AX88179").name, "ax88179");
  EXPECT_THAT([] { find_family("r8135"); },
              testing::ThrowsMessage<UsageError>(testing::HasSubstr("r8153 or ax88179")));
}

}  // namespace
}  // namespace usbeth::drivers
