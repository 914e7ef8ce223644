#include <gmock/gmock.h>
#include <unistd.h>

#include <cstdlib>
#include <filesystem>
#include <fstream>

#include "common/firmware_file.hpp"
#include "drivers/families.hpp"
#include "harness.hpp"
#include "packets/patch_file.hpp"

namespace usbeth::engine {
namespace {

class FirmwareFile : public testing::Test {
 protected:
  FirmwareFile() { std::filesystem::create_directories(folder); }
  ~FirmwareFile() override { std::filesystem::remove_all(folder); }

  std::string store(const Frame& content) const {
    std::string path = folder + "/patch.fw";
    std::ofstream file(path, std::ios::binary);
    std::ranges::copy(content, std::ostreambuf_iterator<char>(file));
    return path;
  }

  static std::optional<Firmware> load(const std::string& version, const std::string& path) {
    std::string warning;
    return drivers::find_family("r8153").find_firmware({"RTL8153", version}, path, warning);
  }

  static void expect_refusal(const std::string& path, const std::string& reason,
                             const std::string& version = "0x5c30") {
    try {
      load(version, path);
      ADD_FAILURE() << "not refused: " << reason;
    } catch (const Error& error) {
      EXPECT_NE(std::string(error.what()).find(reason), std::string::npos) << error.what();
    }
  }

  std::string folder = testing::TempDir() + "usbeth-firmware-" + std::to_string(::getpid());
};

TEST_F(FirmwareFile, ReachesEachChipThatTakesOne) {
  for (const auto& [variant, version, name] : {std::tuple{"rtl8153a-2", "0x5c10", "rtl8153a-2"},
                                               {"rtl8153a-3", "0x5c20", "rtl8153a-3"},
                                               {"rtl8153a", "0x5c30", "rtl8153a-4"},
                                               {"rtl8153b", "0x6010", "rtl8153b-2"},
                                               {"rtl8153c", "0x6400", "rtl8153c-1"}}) {
    SCOPED_TRACE(name);
    const auto firmware = load(version, store(packets::patch_file(name)));
    EXPECT_EQ(firmware->version, name);
    Harness harness({.chip = "r8153", .variants = {variant}}, {.chip = {.firmware = firmware}});
    EXPECT_TRUE(harness.carries_traffic());
    const emu::ChipState state = harness.simulation.device().state();
    ASSERT_EQ(state.code_patches.size(), 2U);
    for (const emu::CodePatch& patch : state.code_patches) {
      EXPECT_EQ(patch.code, packets::patch_code());
      EXPECT_EQ(
          (std::vector<int>{patch.base, patch.enable, patch.breakpoints.at(1), patch.version}),
          (std::vector{0xa000, 6, 0x2222, 3}));
    }
    const emu::PhyPatch phy{{0x8146, 0x7001}, {0xb82e, 1},      {0xb820, 0x90}, {0xa012, 0x290},
                            {0xa014, 0x1234}, {0xa014, 0x5678}, {0xa01a, 1},    {0xa000, 0x333},
                            {0xb820, 0x10},   {0, 0},           {0x8146, 0}};
    EXPECT_EQ(state.phy_patch, name[7] == 'a' ? phy : emu::PhyPatch{});
  }
}

TEST_F(FirmwareFile, ReplacesANewerPatchOnlyIfTheUserNamedIt) {
  emu::Simulation simulation({.variants = {"rtl8153b"}});
  const auto transport = simulation.open(simulation.loop());
  const auto version_after = [&](std::uint8_t version, bool named) {
    const Firmware firmware{"", packets::patch_file("rtl8153b-2", version), named};
    drivers::find_family("r8153").make(*transport, {.firmware = firmware})->start();
    return int{simulation.device().state().code_patches.at(0).version};
  };
  EXPECT_EQ(version_after(7, false), 7);
  EXPECT_EQ(version_after(3, false), 7);
  EXPECT_EQ(version_after(3, true), 3);
  EXPECT_TRUE(simulation.device().violations().empty());
}

TEST_F(FirmwareFile, PatchesThePhyOfAnRtl8156OnceForEachVersion) {
  const emu::PhyPatch code{{0x8024, 0x8601}, {0xb82e, 1}, {0xa016, 7}, {0xa014, 0x1234},
                           {0xa000, 0x333},  {0xa01a, 1}, {0xa016, 9}, {0xa014, 0x1234},
                           {0, 0},           {0x8024, 0}};
  for (const auto& [variant, name] :
       {std::pair{"rtl8156a", "rtl8156a-2"}, {"rtl8156", "rtl8156b-2"}}) {
    SCOPED_TRACE(name);
    emu::Simulation simulation({.variants = {variant}});
    const auto transport = simulation.open(simulation.loop());
    const auto writes_for = [&, file = name](std::uint8_t version) {
      simulation.writes().clear();
      const Firmware firmware{"", packets::patch_file(file, version)};
      drivers::find_family("r8156").make(*transport, {.firmware = firmware})->start();
      return std::ranges::count_if(simulation.writes(), [](const emu::RegisterWrite& write) {
        return write.address == 0x9a00 || write.address == 0xa014;
      });
    };
    EXPECT_GT(writes_for(3), 0);
    const emu::ChipState state = simulation.device().state();
    EXPECT_EQ(state.code_patches.size(), 2U);
    if (name[7] == 'a') {
      EXPECT_THAT(state.phy_patch, testing::IsSupersetOf(code));
    }
    EXPECT_EQ(writes_for(3), 0);
    EXPECT_GT(writes_for(4), 0);
    EXPECT_TRUE(simulation.device().violations().empty());
  }
}

TEST_F(FirmwareFile, ForAnRtl8156IsRefusedWhenDamaged) {
  for (const auto& [at, value, reason] : {std::tuple{1392U + 8, 0x8020U, "not this PHY's"},
                                          {1392, 13, "another chip"},
                                          {1424 + 10, 0x10, "not this PHY's"},
                                          {1424 + 12, 4, "not this PHY's"},
                                          {1424, 14, "repeated"},
                                          {1440, 5, "another chip"},
                                          {1440, 10, "out of order"},
                                          {1440 + 8, 57, "does not fit"},
                                          {1440 + 56, 0x0901, "more breakpoints"},
                                          {1440 + 56, 0x0103, "more breakpoints"},
                                          {1408, 7, "out of order"}}) {
    Frame file = packets::patch_file("rtl8156a-2");
    store_le16(file, at, value);
    expect_refusal(store(packets::sealed(file)), reason, "0x7030");
  }
  Frame file = packets::patch_file("rtl8156b-2");
  expect_refusal(store(file), "this chip takes rtl8156a-2", "0x7030");
  store_le16(file, 1392 + 12, 0xd000);
  expect_refusal(store(packets::sealed(file)), "not this PHY's", "0x7410");
}

TEST_F(FirmwareFile, IsFoundAndReadWhenCompressed) {
  const Frame content = packets::patch_file("rtl8153a-4");
  for (const char* packer : {"xz ", "zstd -q --rm "}) {
    EXPECT_EQ(drivers::find_firmware_file("patch.fw", {folder}), std::nullopt);
    ASSERT_EQ(std::system((packer + store(content)).c_str()), 0);
    const std::string path =
        drivers::find_firmware_file("patch.fw", {folder + "/no", folder}).value();
    EXPECT_EQ(load("0x5c30", path)->content, content);
    std::filesystem::resize_file(path, std::filesystem::file_size(path) - 9);
    expect_refusal(path, "compression is damaged");
    std::filesystem::remove(path);

    ASSERT_EQ(std::system((packer + store(Frame(2 << 20))).c_str()), 0);
    expect_refusal(path, "more than 1 MiB");
    std::filesystem::remove(path);
  }
}

TEST_F(FirmwareFile, IsRefusedWhenDamagedOrForAnotherChip) {
  const Frame good = packets::patch_file("rtl8153a-4");
  for (const auto& [at, value, reason] : {std::tuple{64U + 4, 0x7000U, "length is wrong"},
                                          {64 + 4, 16, "too short"},
                                          {64 + 8, 700, "does not fit"},
                                          {64 + 10, 0xe600, "not this chip's"},
                                          {64 + 12, 0xd000, "not this chip's"},
                                          {64 + 16, 0xfc48, "not this chip's"},
                                          {64 + 20, 0xd000, "not this chip's"},
                                          {64 + 60, 0xd80a, "not this chip's"},
                                          {64 + 22, 9, "more breakpoints"},
                                          {64 + 22, 1, "does not count"},
                                          {64 + 4, 1328, "too long for the chip"},
                                          {64, 0, "no code"},
                                          {64, 9, "another chip"},
                                          {728, 2, "repeated"},
                                          {1392, 5, "out of order"},
                                          {1408 + 10, 0x8000, "not this PHY's"},
                                          {1456, 0, "no end"}}) {
    Frame file = good;
    store_le16(file, at, value);
    expect_refusal(store(file), "SHA-256");
    expect_refusal(store(packets::sealed(file)), reason);
  }
  expect_refusal(store(good), "this chip takes rtl8153a-3", "0x5c20");
  expect_refusal(store(good), "takes no firmware", "0x6000");
  expect_refusal(store({}), "too short");
  expect_refusal(store(Frame(2 << 20)), "larger than 1 MiB");
  expect_refusal(folder, "not a regular file");
  expect_refusal(folder + "/absent", "No such file");
}

}  // namespace
}  // namespace usbeth::engine
