#include "usb/selection.hpp"

#include <array>

#include "../host/fixtures.hpp"

namespace usbeth::usb {
namespace {

using ::testing::HasSubstr;

constexpr std::array realtek_ids{UsbId{0x0bda, 0x8153}};
constexpr std::array asix_ids{UsbId{0x0b95, 0x1790}};
constexpr std::array families{ChipFamily{.name = "r8153", .ids = realtek_ids},
                              ChipFamily{.name = "ax88179", .ids = asix_ids}};
constexpr UsbId unlisted{0x1234, 0x5678};

const std::vector<Device>& machine() {
  static const std::vector<Device> devices{
      {.info = {.id = unlisted, .port = "1-1"}},
      {.info = {.id = asix_ids[0], .port = "2-1"}, .network_interface = "eth0"},
      {.info = {.id = realtek_ids[0], .port = "2-2"}, .network_interface = "eth1"},
      {.info = {.id = realtek_ids[0], .port = "2-3"}},
  };
  return devices;
}

std::string choose(const Selector& selector, std::size_t devices = 4) {
  try {
    const auto adapter = select_adapter(std::span(machine()).first(devices), families, selector);
    return std::string(adapter.family->name) + " " + adapter.device.info.port;
  } catch (const Error& error) {
    return error.what();
  }
}

TEST(Selection, ChoosesByChipIdOrPort) {
  EXPECT_EQ(choose({}, 2), "ax88179 2-1");
  EXPECT_EQ(choose({.family = &families[1]}), "ax88179 2-1");
  EXPECT_EQ(choose({.usb_id = asix_ids[0]}), "ax88179 2-1");
  EXPECT_EQ(choose({.port = "2-3"}), "r8153 2-3");
}

TEST(Selection, TakesAnUnlistedIdOnlyWithItsChip) {
  EXPECT_THAT(choose({.usb_id = unlisted}), HasSubstr("add --chip"));
  EXPECT_THAT(choose({.family = &families[0], .port = "1-1"}), HasSubstr("no r8153 adapter"));
  EXPECT_THAT(choose({&families[0], asix_ids[0]}), HasSubstr("no r8153 adapter"));
  EXPECT_EQ(choose({&families[0], unlisted}), "r8153 1-1");
}

TEST(Selection, NamesTheChoicesWhenItCannotChoose) {
  EXPECT_EQ(choose({.family = &families[0]}),
            "several adapters match (r8153 on port 2-2 as eth1, r8153 on port 2-3); choose one "
            "with --port");
  EXPECT_EQ(choose({.family = &families[0]}, 2),
            "no r8153 adapter found; choose from: ax88179 on port 2-1 as eth0");
  EXPECT_THAT(choose({}, 1), HasSubstr("no supported adapter found; plug one in"));
  EXPECT_THROW(select_adapter(machine(), families, {.port = "eth0"}), UsageError);
}

TEST(Selection, NamesAnAdapterThatPosesAsADisc) {
  const Device disc{.info = {.id = {0x0bda, 0x8151}, .port = "2-4"}};
  EXPECT_THAT(testing::error_of([&] { select_adapter({&disc, 1}, families, {}); }),
              ::testing::ContainsRegex("port 2-4 .* driver disc .*usb_modeswitch -v 0bda -p 8151"));
}

TEST(Selection, ReadsAUsbId) {
  for (const char* good : {"0bda:8153", "BDA:8153", "0x0bda:0x8153"}) {
    EXPECT_EQ(parse_usb_id(good), realtek_ids[0]) << good;
  }
  for (const char* bad : {"", "0bda", "0bda:", ":8153", "10bda:8153", "0bda:8153x", "-1:1"}) {
    EXPECT_THROW(parse_usb_id(bad), UsageError) << bad;
  }
}

}  // namespace
}  // namespace usbeth::usb
