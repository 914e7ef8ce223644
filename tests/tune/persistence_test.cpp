#include "tune/persistence.hpp"

#include <filesystem>
#include <map>

#include "../host/fixtures.hpp"

namespace usbeth::tune {
namespace {

class PersistenceTest : public ::testing::Test {
 protected:
  Hooks install() const {
    Hooks hooks = choose_hooks({"/usr/bin/usbeth", "tune", "--qdisc=sfq"}, files);
    install_hooks(hooks, files);
    return hooks;
  }

  std::map<std::string, std::string> contents() const {
    std::map<std::string, std::string> all;
    for (const auto& entry : std::filesystem::recursive_directory_iterator(files.locate("/"))) {
      const std::string path = entry.path().string().substr(files.locate("").size());
      all[path] = files.read(path).value_or("(folder)");
    }
    return all;
  }

  void stop() const {
    undo::Report report;
    stop_persisting(report, files);
    EXPECT_THAT(report.failed, ::testing::IsEmpty());
  }

  testing::FakeRoot root;
  host::SystemFiles files = root.files();
};

TEST_F(PersistenceTest, TheUdevRuleKeepsItsForm) {
  root.file("/run/udev/control", "");
  root.file("/etc/local.d/README", "");
  EXPECT_THAT(install().to_add, ::testing::IsEmpty());
  EXPECT_EQ(files.read(tuning_rule),
            R"(# Written by `usbeth tune --persist`, and removed by `usbeth restore`.
ACTION=="add", SUBSYSTEM=="net", DEVPATH!="/devices/virtual/*", RUN+="/usr/bin/usbeth tune --qdisc=sfq --plugged $env{IFINDEX}"
ACTION=="add", SUBSYSTEM=="net", TEST=="tun_flags", RUN+="/usr/bin/usbeth tune --qdisc=sfq --plugged $env{IFINDEX}")");
  EXPECT_FALSE(files.exists(tuning_script));
}

TEST_F(PersistenceTest, RulesWithoutUdevDoNotCountAndAreReplaced) {
  root.file(std::string(tuning_rule), "# of an earlier release");
  EXPECT_EQ(install().to_add.at(0).line, "::once:/etc/usbeth/tune");
  EXPECT_FALSE(files.exists(tuning_rule));
  EXPECT_TRUE(is_persisting(files));
}

TEST_F(PersistenceTest, OnAlpineItAsksForLocalOnlyIfThatIsOffAndLeavesNoTrace) {
  root.file("/etc/local.d/README", "");
  root.file("/etc/mdev.conf", "# mine\n.* 0:0 660");
  EXPECT_EQ(install().to_add.at(0).line, "rc-update add local default");
  stop();
  EXPECT_EQ(files.read(mdev_settings), "# mine\n.* 0:0 660");
  root.file("/etc/runlevels/default/local", "");
  const auto before = contents();
  install();
  EXPECT_THAT(install().to_add, ::testing::IsEmpty());
  EXPECT_EQ(files.read(mdev_settings), std::string(mdev_line) + "# mine\n.* 0:0 660");
  stop();
  EXPECT_EQ(contents(), before);
}

TEST_F(PersistenceTest, OnOpenWrtEachFileOutlastsASysupgradeButNotARestore) {
  for (const char* file : {"/etc/hotplug.d/net/00-sysctl", "/etc/hotplug.d/iface/00-netstate",
                           "/lib/upgrade/keep.d/base-files", "/etc/usbeth/eth1.conf"}) {
    root.file(file, "");
  }
  const auto before = contents();
  for (const HookFile& file : install().files)
    EXPECT_THAT(files.read(sysupgrade_list).value_or(""), ::testing::HasSubstr(file.path));
  stop();
  EXPECT_EQ(contents(), before);
}

TEST_F(PersistenceTest, InTheScriptANameStaysText) {
  const Hooks hooks = choose_hooks({"/my files/usbeth", "tune", "--interface=$(a)'b"}, files);
  EXPECT_THAT(hooks.files.at(0).content,
              ::testing::HasSubstr(R"(exec '/my files/usbeth' tune '--interface=$(a)'\''b' )"));
}

}  // namespace
}  // namespace usbeth::tune
