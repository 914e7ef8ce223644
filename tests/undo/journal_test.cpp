#include "undo/journal.hpp"

#include <fcntl.h>
#include <net/if.h>
#include <sys/file.h>

#include "../host/fixtures.hpp"
#include "netlink/namespaces.hpp"
#include "undo/format.hpp"

namespace usbeth::undo {
namespace {

using ::testing::ElementsAre;
using testing::error_of;
using ::testing::HasSubstr;
using ::testing::IsEmpty;

class Journals : public ::testing::Test {
 protected:
  Journal open(const char* owner, Journal::Mode mode = Journal::Mode::required) const {
    return Journal(settings_journal(owner), mode, files);
  }
  Report restore() const {
    Report report;
    Journal::undo_abandoned(report, [](const auto&) { return true; }, files);
    return report;
  }
  std::string read(const std::string& path) const { return files.read(path).value_or("(none)"); }
  Strings left() const { return files.list("/run/usbeth/journal"); }

  testing::FakeRoot root;
  host::SystemFiles files = root.files();
};

TEST_F(Journals, TheOwnersEndUndoesItsChanges) {
  root.file("/proc/a", "first");
  {
    Journal journal = open("one");
    change(journal, FileValue{"/proc/a", "second"});
    change(journal, FileValue{"/proc/a", "third"});
    EXPECT_EQ(read("/proc/a"), "third");
  }
  EXPECT_EQ(read("/proc/a"), "first");
  EXPECT_THAT(left(), IsEmpty());
}

TEST_F(Journals, OnlyAbandonedOnesAreUndoneAndInTheOrderOfTheirChanges) {
  const std::string path = "/proc/a \"b\"", value = "1 \\ \"2\"\n3";
  root.file(path, value);
  root.file("/proc/c", "0");
  Journal one = open("one"), other = open("other");
  change(one, FileValue{"/proc/c", "1"});
  change(other, FileValue{"/proc/c", "2"});
  change(other, FileValue{path, "x"});
  change(one, FileValue{path, "y"});
  EXPECT_THAT(restore().running, ElementsAre("system settings"));
  EXPECT_EQ(read(path), "y");
  one.keep();
  other.keep();
  EXPECT_THAT(restore().restored, ElementsAre(path, path, "/proc/c", "/proc/c"));
  EXPECT_EQ(read(path) + read("/proc/c"), value + "0");
  EXPECT_THAT(left(), IsEmpty());
}

TEST_F(Journals, OneThatIsOpenedAgainDoesNotGrowAndKeepsTheFirstValue) {
  std::string saved;
  for (const char* after_replug : {"mine", "0", "0"}) {
    root.file("/sys/a", after_replug);
    Journal journal = open("tune");
    change(journal, FileValue{"/sys/a", "tuned"});
    journal.keep();
    ASSERT_EQ(left().size(), 1U);
    if (saved.empty()) saved = read("/run/usbeth/journal/" + left()[0]);
    EXPECT_EQ(read("/run/usbeth/journal/" + left()[0]), saved);
  }
  EXPECT_FALSE(open("tune").busy());  // its end must not undo an earlier owner's changes
  EXPECT_EQ(read("/sys/a"), "tuned");
  restore();
  EXPECT_EQ(read("/sys/a"), "mine");
}

TEST_F(Journals, WhatCannotBeUndoneIsKeptForLaterAndWhatHasGoneIsNot) {
  Journal journal = open("one");
  for (const char* path : {"/proc/stuck", "/proc/gone"}) {
    root.file(path, "0");
    change(journal, FileValue{path, "1"});
    std::filesystem::remove(files.locate(path));
  }
  std::filesystem::create_directory(files.locate("/proc/stuck"));
  EXPECT_FALSE(journal.undo());
  EXPECT_THAT(restore().failed, ElementsAre(HasSubstr("/proc/stuck")));
  std::filesystem::remove(files.locate("/proc/stuck"));
  for (const char* path : {"/proc/stuck", "/proc/gone"}) root.file(path, "1");
  EXPECT_THAT(restore().restored, ElementsAre("/proc/stuck"));
  EXPECT_EQ(read("/proc/stuck") + read("/proc/gone"), "01");
}

TEST_F(Journals, WithoutAFileNothingChangesUnlessThatIsAllowed) {
  root.file("/run", "not a folder");
  root.file("/proc/a", "0");
  Journal strict = open("one"), lenient = open("one", Journal::Mode::best_effort);
  EXPECT_THAT(error_of([&] { change(strict, FileValue{"/proc/a", "1"}); }), HasSubstr("journal"));
  EXPECT_EQ(read("/proc/a"), "0");
  change(lenient, FileValue{"/proc/a", "1"});
  EXPECT_EQ(read("/proc/a"), "1");
  lenient.undo();
  EXPECT_EQ(read("/proc/a"), "0");
}

TEST_F(Journals, AValueThatDoesNotStickIsAnError) {
  root.link("/proc/deaf", "/dev/null");
  Journal journal = open("one");
  const auto refusal = [&](const char* path) {
    return error_of([&] { change(journal, FileValue{path, "1"}); });
  };
  EXPECT_THAT(refusal("/proc/deaf"), HasSubstr("keeps it"));
  EXPECT_THAT(refusal("/proc/none"), HasSubstr("does not have it"));
}

TEST_F(Journals, AValueInTheKernelsOwnSpellingNeedsNoChange) {
  root.file("/sys/rps_cpus", "00000000,0000000e");
  root.file("/proc/smp_affinity_list", "1-3");
  root.file("/sys/choice", "always [never]");
  Journal journal = open("one");
  change(journal, FileValue{"/sys/rps_cpus", "e"});
  change(journal, FileValue{"/proc/smp_affinity_list", "1,2,3"});
  change(journal, FileValue{"/sys/choice", "never"});
  EXPECT_THAT(left(), IsEmpty());
}

TEST_F(Journals, ADamagedOneIsNamedAndKept) {
  root.file("/run/usbeth/journal/" + settings_journal("one") + ".undo", "nonsense");
  EXPECT_THAT(restore().failed, ElementsAre(HasSubstr("one.undo is damaged")));
  root.file("/proc/a", "0");
  {
    Journal journal = open("one");
    change(journal, FileValue{"/proc/a", "1"});
  }
  EXPECT_THAT(left(), ElementsAre(settings_journal("one") + ".undo.old"));
  EXPECT_THAT(restore().failed, IsEmpty());
}

TEST_F(Journals, ThoseOfTheFirstReleaseAreUndoneInTurnWithNewOnes) {
  const std::string suffix = ".net" + std::to_string(netlink::this_network_namespace());
  const std::string old = "/run/usbeth/journal/00000000000000000002-7" + suffix;
  root.file("/run/usbeth/journal/00000000000000000001-8" + suffix, R"(file "/proc/a" "" "0")");
  root.file(old, "file \"/proc/a\" \"\" \"1\"\nfile \"/proc/b\" \"\" \"cut sh");
  root.file("/proc/a", "2");
  root.file("/proc/b", "untouched");
  Journal newer = open("tune");
  change(newer, FileValue{"/proc/a", "3"});
  newer.keep();
  {
    const Fd owner(::open(files.locate(old).c_str(), O_RDONLY | O_CLOEXEC));
    ::flock(owner.get(), LOCK_EX);
    Report report;
    convert_old_files(report, [](const auto&) { return true; }, files);
    EXPECT_EQ(report.running.size(), 1U);
    EXPECT_TRUE(files.exists(old));
  }
  EXPECT_EQ(restore().restored.size(), 3U);
  EXPECT_EQ(read("/proc/a") + read("/proc/b"), "0untouched");
  EXPECT_THAT(left(), IsEmpty());
}

std::vector<Entry> awkward_entries() {
  const netlink::Route route{.table = 0xffffffff, .expires = 7, .hops = {{.interface = "a\"b"}}};
  const netlink::NetworkState network{
      .base = {.link = {.mac = {2, 0, 10, 32, 0, 255}, .parent_namespace = -1},
               .ipv4_settings = {{"forwarding", "1"}}},
      .routes = {route}};
  return {{5, true, TakenAdapter{{.info = {.serial = "\xff\n\\ \""}}, network}},
          {6, false, ThreadCores{"irq/4-", {1, 2}}}};
}

TEST(JournalFormat, ComesBackFromItsText) {
  const auto read = decode(encode(awkward_entries())).value();
  ASSERT_EQ(read.size(), 2U);
  const auto& taken = std::get<TakenAdapter>(read[0].change);
  EXPECT_TRUE(read[0].half_undone);
  EXPECT_EQ(taken.device.info.serial, "\xff\n\\ \"");
  EXPECT_EQ(taken.network.value().routes.at(0).table, 0xffffffff);
  EXPECT_EQ(taken.network.value().base.link.parent_namespace, -1);
  EXPECT_EQ(encode(read), encode(awkward_entries()));
}

TEST(JournalFormat, IsRefusedIfCutShortOrChangedAnywhere) {
  const std::string text = encode(awkward_entries());
  for (std::size_t at = 0; at < text.size(); ++at) {
    std::string changed = text;
    changed[at] ^= 1;
    EXPECT_FALSE(decode(changed)) << at;
    EXPECT_FALSE(decode(text.substr(0, at))) << at;
  }
}

// The files in kept/ were left by killed programs in the lab, and must always stay readable.
std::string kept(const char* name) {
  return host::SystemFiles(USBETH_KEPT_FILES).read(name).value();
}

void expect_eth0(const netlink::NetworkState& network) {
  EXPECT_EQ(network.base.link.name, "eth0");
  EXPECT_EQ(network.base.link.mtu, 1400U);
  EXPECT_EQ(netlink::describe(network.base.addresses.back()), "198.18.0.1/24");
  EXPECT_EQ(network.stacked.at(0).link.name, "v5");
  EXPECT_EQ(netlink::describe(network.routes.at(0)), "default via 198.18.0.2");
}

TEST(KeptFiles, TheFirstReleasesRecordsAreReadWhole) {
  const auto adapter = decode_old_adapter_record(kept("/first-adapter.record")).value();
  ASSERT_EQ(adapter.size(), 2U);
  EXPECT_EQ(std::get<TakenAdapter>(adapter[0]).device.kernel_driver(), "r8152");
  expect_eth0(std::get<TakenAdapter>(adapter[0]).network.value());
  EXPECT_EQ(std::get<FileValue>(std::get<Setting>(adapter[1])).value, "u1_u2");

  const auto tap = decode_old_tap_record(kept("/first-tap.record")).value();
  EXPECT_EQ(std::get<AttachedTap>(tap.at(0)).speed.mbit, 10000U);
  expect_eth0(std::get<ConfiguredTap>(tap.at(1)).network);
  EXPECT_FALSE(decode_old_tap_record(kept("/first-adapter.record")));
}

TEST(KeptFiles, EachKindOfTheFirstReleasesSettingsIsKnown) {
  const auto changes = decode_old_settings(R"(feature "eth0" "rx-gro" "on"
qdisc "eth0" "" "pfifo 70000 0a 00 01 00 70 66 69 66 6f 00 00 00"
qdisc "eth1" "" "default"
promiscuous "eth0" "" "off"
irq-thread "46" "" "0,1"
unmanaged "02:00:00:00:00:01" "" "off"
)")
                           .value();
  const auto at = [&](std::size_t i) { return std::get<Setting>(changes.at(i)); };
  EXPECT_TRUE(std::get<Offload>(at(0)).value);
  const netlink::Qdisc pfifo{0x70000, {netlink::text_attribute(1, "pfifo")}};
  EXPECT_EQ(std::get<RootQdisc>(at(1)).value, pfifo);
  EXPECT_FALSE(std::get<RootQdisc>(at(2)).value);
  EXPECT_EQ(std::get<LinkFlag>(at(3)).flag, unsigned{IFF_PROMISC});
  EXPECT_EQ(describe(at(4)), "the cores of irq/46-*");
  EXPECT_EQ(std::get<Unmanaged>(at(5)).mac[5], 1);
  EXPECT_FALSE(decode_old_settings(R"(warp "eth0" "" "on")"));
}

TEST(KeptFiles, AJournalIsReadWhole) {
  const auto entries = decode(kept("/adapter.undo")).value();
  expect_eth0(std::get<TakenAdapter>(entries.at(0).change).network.value());
}

}  // namespace
}  // namespace usbeth::undo
