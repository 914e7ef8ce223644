#include "undo/journal.hpp"

#include "../host/fixtures.hpp"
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

TEST_F(Journals, OneFromAnotherVersionIsRefusedByNameAndLeftForThatVersion) {
  const std::string path = "/run/usbeth/journal/" + settings_journal("one") + ".undo";
  root.file("/proc/a", "0");
  for (const auto& [text, version] : {std::pair{"usbeth-journal 2 f4dbdf21\n0", "0.1.0"},
                                      {"usbeth-journal 9.1.0 0d4cbb29\n[]", "9.1.0"}}) {
    root.file(path, text);
    const auto names_it = HasSubstr(std::string("one.undo is from usbeth ") + version);
    EXPECT_THAT(restore().failed, ElementsAre(names_it));
    Journal journal = open("one");
    EXPECT_THAT(error_of([&] { change(journal, FileValue{"/proc/a", "1"}); }), names_it);
    journal.undo();
    EXPECT_EQ(read("/proc/a") + read(path), std::string("0") + text);
  }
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

TEST(JournalFormat, GoesByTheMembersNamesAndNeedsThemAll) {
  const auto entry_with = [](const std::string& change) {
    return decode(with_heading(R"([{"change":)" + change + R"(,"half_undone":false,"time":1}])"));
  };
  const auto read = entry_with(R"({"ChildDriver":{"tap":"tap0","port":"2-1"}})").value();
  EXPECT_EQ(std::get<ChildDriver>(read.at(0).change).port, "2-1");
  EXPECT_FALSE(entry_with(R"({"ChildDriver":{"tap":"tap0"}})"));
  EXPECT_FALSE(entry_with(R"({"Warp":{}})"));
}

}  // namespace
}  // namespace usbeth::undo
