#include <gmock/gmock.h>

#include <filesystem>
#include <fstream>
#include <iterator>

#include "bench.hpp"
#include "support/samples.hpp"

namespace usbeth::emu::test {
namespace {

using testing::HasSubstr;

Frame get_descriptor(Bench& bench, std::uint16_t type_and_index) {
  return bench.read({0x80, 6, type_and_index, 0}, 255);
}

std::string get_string(Bench& bench, std::uint8_t index) {
  const Frame bytes = get_descriptor(bench, 0x300 | index);
  std::string text;
  for (std::size_t i = 2; i < bytes.size(); i += 2) text += static_cast<char>(bytes[i]);
  return text;
}

class Samples : public testing::Test {
 protected:
  void SetUp() override { require_samples(folder_); }

  Frame sample(const std::string& name) const {
    std::ifstream file(folder_ / name, std::ios::binary);
    return {std::istreambuf_iterator<char>(file), {}};
  }

  // Every value of a field in the output of `lsusb -v`.
  std::vector<unsigned long> listed(const std::string& name, const std::string& field) const {
    std::ifstream file(folder_ / name);
    std::vector<unsigned long> values;
    for (std::string word; file >> word;) {
      if (word == field && file >> word) values.push_back(std::stoul(word, nullptr, 0));
    }
    return values;
  }

 private:
  std::filesystem::path folder_ = USBETH_SAMPLES "/descriptors";
};

TEST_F(Samples, AsixDescriptorsAreThoseOfARealAdapter) {
  for (const UsbSpeed speed : {UsbSpeed::super, UsbSpeed::high}) {
    Bench bench({.chip = "ax88179", .usb = speed});
    const std::string name = speed == UsbSpeed::super ? "ax88179-ss" : "ax88179-hs";
    EXPECT_EQ(get_descriptor(bench, 0x100), sample(name + "-device.bin"));
    EXPECT_EQ(get_descriptor(bench, 0x200), sample(name + "-config.bin"));
  }
}

TEST_F(Samples, RealtekDescriptorsAreThoseOfARealAdapter) {
  struct Field {
    const char* name;
    std::uint8_t type;
    std::size_t offset;
  };
  for (const UsbSpeed speed : {UsbSpeed::super, UsbSpeed::high}) {
    Bench bench({.chip = "r8153", .usb = speed});
    EXPECT_EQ(get_descriptor(bench, 0xf00), sample("rtl8153b-bos.bin"));
    const Frame all = join(
        {get_descriptor(bench, 0x100), get_descriptor(bench, 0x200), get_descriptor(bench, 0x201)});
    const char* dump = speed == UsbSpeed::super ? "rtl8153b-ss.lsusb.txt" : "rtl8153a-hs.lsusb.txt";
    for (const Field field : std::initializer_list<Field>{{"bDeviceClass", 1, 4},
                                                          {"bMaxPacketSize0", 1, 7},
                                                          {"idProduct", 1, 10},
                                                          {"iSerial", 1, 16},
                                                          {"bNumConfigurations", 1, 17},
                                                          {"bNumInterfaces", 2, 4},
                                                          {"bAlternateSetting", 4, 3},
                                                          {"bNumEndpoints", 4, 4},
                                                          {"bInterfaceClass", 4, 5},
                                                          {"bInterfaceSubClass", 4, 6},
                                                          {"iInterface", 4, 8},
                                                          {"bEndpointAddress", 5, 2},
                                                          {"wMaxPacketSize", 5, 4},
                                                          {"bInterval", 5, 6},
                                                          {"bMaxBurst", 0x30, 2}}) {
      const bool wide = field.name[0] == 'w' || field.name[1] == 'd';
      std::vector<unsigned long> values;
      for (std::size_t at = 0; at < all.size(); at += all[at]) {
        if (all[at + 1] != field.type) continue;
        values.push_back(wide ? load_le16(all, at + field.offset) : all[at + field.offset]);
      }
      EXPECT_EQ(values, listed(dump, field.name)) << dump << ' ' << field.name;
    }
    EXPECT_EQ(get_descriptor(bench, 0x200).size(), listed(dump, "wTotalLength").at(0));
    EXPECT_EQ(get_descriptor(bench, 0x201).size(), listed(dump, "wTotalLength").at(1));
  }
}

TEST(Usb, StringsAndCapabilities) {
  Bench asix({.chip = "ax88179"});
  EXPECT_EQ(get_descriptor(asix, 0xf00), hex("050f160002 07100202000000 0a1003000e0001016500"));
  EXPECT_EQ(get_descriptor(asix, 0x300), hex("0403 0904"));
  EXPECT_EQ(get_string(asix, 1), "ASIX Elec. Corp.");
  EXPECT_EQ(get_string(asix, 3), "00000EC6881701");
  EXPECT_EQ(asix.read({0x80, 6, 0x100, 0}, 8).size(), 8U);
  EXPECT_EQ(asix.device.control(asix.now, {0x80, 6, 0x309, 0}, {}).status, UsbStatus::stall);

  Bench realtek({.chip = "r8153", .index = 1});
  EXPECT_EQ(get_string(realtek, 3), "00E04C815302");
  EXPECT_EQ(realtek.device.info().serial, "000002");
  EXPECT_EQ(realtek.device.info().id, (UsbId{0x0bda, 0x8153}));
}

TEST(Usb, ConfigurationsAndAlternateSettingsChooseTheEndpoints) {
  Bench bench({.chip = "r8153"});
  Device& device = bench.device;
  EXPECT_TRUE(device.interfaces().empty());
  EXPECT_EQ(device.set_configuration(bench.now, 3), UsbStatus::stall);
  ASSERT_EQ(device.set_configuration(bench.now, 2), UsbStatus::ok);
  EXPECT_EQ(bench.read({0x80, 8, 0, 0}, 1), Frame{2});
  EXPECT_EQ(device.interfaces().at(1).endpoints.size(), 0U);
  EXPECT_EQ(device.set_alt_setting(bench.now, 1, 2), UsbStatus::stall);
  ASSERT_EQ(device.set_alt_setting(bench.now, 1, 1), UsbStatus::ok);
  EXPECT_EQ(device.interfaces().at(1).endpoints.size(), 2U);

  const auto id = bench.queue_in();
  device.bus_reset(bench.now);
  EXPECT_EQ(device.configuration(), 0);
  EXPECT_EQ(bench.finished.back().id, id);
  EXPECT_EQ(bench.finished.back().status, UsbStatus::cancelled);
}

TEST(Usb, TheEcmConfigurationCarriesBareFramesWithoutBringUp) {
  Bench bench({.variants = {"rtl8153-unknown"}});
  bench.device.set_configuration(bench.now, 2);
  bench.device.set_alt_setting(bench.now, 1, 1);
  bench.run_for(1s);
  bench.device.submit_in(0, bench.interrupt, 16);
  const Frame frame = plain_frame(1514, bench.device.factory_mac());
  EXPECT_EQ(bench.transmit(frame), Frames{frame});
  EXPECT_EQ(bench.finished.at(0).data, hex("a1 00 0100 0000 0000"));
  EXPECT_EQ(bench.receive({frame, frame}, 1514), Frames(2, frame));
  EXPECT_EQ(bench.kinds(), Kinds{});
}

TEST(Usb, ATransferBeforeConfigurationIsAViolation) {
  Bench bench({.chip = "ax88179"});
  bench.queue_in();
  bench.run_for(1ms);
  EXPECT_EQ(bench.finished.at(0).status, UsbStatus::stall);
  EXPECT_EQ(bench.kinds(), Kinds{"bad-endpoint"});
}

TEST(Usb, AHaltedEndpointStallsUntilItIsCleared) {
  Running bench({.chip = "ax88179"});
  bench.write({0x02, 3, 0, bench.bulk_out});
  EXPECT_EQ(bench.read({0x82, 0, 0, bench.bulk_out}, 2), hex("0100"));
  EXPECT_EQ(bench.transmit(bench.record(plain_frame(60))).size(), 0U);
  EXPECT_EQ(bench.finished.back().status, UsbStatus::stall);
  bench.device.clear_halt(bench.now, bench.bulk_out);
  EXPECT_EQ(bench.transmit(bench.record(plain_frame(60))).size(), 1U);
}

TEST(Usb, ACancelledOrEmptyRequestTakesNoData) {
  Running bench({.chip = "r8153"});
  const auto cancelled = bench.queue_in();
  bench.queue_in(0);
  bench.queue_in();
  EXPECT_TRUE(bench.device.cancel(cancelled));
  EXPECT_FALSE(bench.device.cancel(cancelled));
  bench.far_end.push(plain_frame(60));
  bench.run_for(1ms);
  ASSERT_EQ(bench.finished.size(), 3U);
  EXPECT_EQ(bench.finished[0].status, UsbStatus::cancelled);
  EXPECT_EQ(bench.finished[1].status, UsbStatus::ok);
  EXPECT_EQ(bench.finished[1].data, Frame{});
  EXPECT_EQ(bench.frames_in(bench.finished[2].data), Frames{plain_frame(60)});
}

std::string complaint_about(const Options& options) {
  try {
    validate(options);
  } catch (const UsageError& error) {
    return error.what();
  }
  return "none";
}

TEST(Options, AWrongOneIsRefusedWithTheChoices) {
  EXPECT_EQ(complaint_about({.chip = "RTL8153", .variants = {"rtl8156"}}), "none");
  EXPECT_EQ(complaint_about({.variants = {"ax88179-fcs", "ax88179"}}), "none");
  EXPECT_THAT(complaint_about({}), HasSubstr("--chip r8153 or --chip ax88179"));
  EXPECT_THAT(complaint_about({.chip = "e1000"}), HasSubstr("r8153 or ax88179"));
  EXPECT_THAT(complaint_about({.chip = "ax88179", .variants = {"rtl8153a"}}),
              HasSubstr("choose from ax88179, ax88178a"));
  EXPECT_THAT(complaint_about({.variants = {"rtl8153a", "rtl8156"}}), HasSubstr("choose one"));
  EXPECT_THAT(complaint_about({.chip = "r8153", .usb = UsbSpeed::full}),
              HasSubstr("super or high"));
  EXPECT_THAT(complaint_about({.chip = "r8153", .link_speed = 5000}), HasSubstr("1000 or 2500"));
  EXPECT_THAT(complaint_about({.chip = "r8153", .wire_rate = 100'001}), HasSubstr("0 for unpaced"));
  EXPECT_THAT(complaint_about({.chip = "r8153", .index = 255}), HasSubstr("at most 255"));
}

}  // namespace
}  // namespace usbeth::emu::test
