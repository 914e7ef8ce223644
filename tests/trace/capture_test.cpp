#include "../host/fixtures.hpp"
#include "trace/capture_file.hpp"
#include "trace/formats.hpp"

namespace usbeth::trace {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::Pair;

Summary read_bytes(const std::string& bytes) {
  const testing::FakeRoot root;
  const std::string path = root.files().locate("/capture");
  std::ofstream(path, std::ios::binary) << bytes;
  return read_capture(path);
}

std::string refusal_of(const std::string& bytes) {
  return testing::error_of([&] { read_bytes(bytes); });
}

std::string little_endian(std::initializer_list<std::uint32_t> words) {
  std::string bytes;
  for (const std::uint32_t word : words) {
    for (int shift = 0; shift < 32; shift += 8) bytes += static_cast<char>(word >> shift);
  }
  return bytes;
}

std::string pcap_header(std::uint32_t link_type) {
  return little_endian({0xa1b2c3d4, 0x00040002, 0, 0, 65535, link_type});
}

// Of 512 bytes, on bulk endpoint 0x81 of device 5 on bus 2.
std::string pcap_event(std::uint32_t kind, std::uint32_t microseconds) {
  return little_endian(
      {0, 0, 48, 48, 7, 0, kind | 0x05810300, 2, 1, 0, microseconds, 0, 512, 0, 0, 0});
}

const Endpoint bulk_in{2, 5, true, 1, TransferType::bulk};

const std::string two_urbs =
    "ffff0001 1000 S Bi:2:005:1 -115 16384 <\n"
    "ffff0002 1100 S Bi:2:005:1 -115 16384 <\n"
    "ffff0001 1300 C Bi:2:005:1 0 72 = 00010203\n"
    "ffff0002 2000 C Bi:2:005:1 0 1528 = 00010203\n";

TEST(Capture, TwoUrbsGiveTheWorkedFigures) {
  const Summary summary = read_bytes(two_urbs);
  const EndpointSummary& in = summary.endpoints.at(bulk_in);
  EXPECT_DOUBLE_EQ(summary.seconds, 0.001);
  EXPECT_EQ(in.counts.bytes, 1600U);
  EXPECT_EQ(in.most_in_flight, 2U);
  EXPECT_DOUBLE_EQ(in.mean_in_flight, 1.2);
  EXPECT_EQ(in.completion_us.percentile(0.5), 300);
  EXPECT_EQ(in.completion_us.percentile(0.99), 900);
  EXPECT_EQ(in.spacing_us.mean(), 700);
  EXPECT_THAT(format_table(summary),
              ::testing::ContainsRegex("2:005:1 bulk in +2 +2 +2000.0 +12.80 +1.2/2"));
}

TEST(Capture, FailuresCancellationsAndLostEventsAreToldApart) {
  const Summary summary = read_bytes(
      "a 1 C Bi:2:005:1 -32 0\nb 2 S Bi:2:005:1 -115 9 <\nb 3 S Bi:2:005:1 -115 9 <\n"
      "b 4 C Bi:2:005:1 -2 0\nc 5 S Bi:2:005:1 -115 9 <\nc 6 E Bi:2:005:1 -19 0\n");
  const EndpointSummary& in = summary.endpoints.at(bulk_in);
  EXPECT_THAT(in.errors, ElementsAre(Pair("device_gone", 1), Pair("stall", 1)));
  EXPECT_EQ(in.counts.cancelled, 1U);
  EXPECT_EQ(in.counts.unseen_submissions, 1U);
  EXPECT_EQ(in.counts.unseen_completions, 1U);
  EXPECT_EQ(in.most_in_flight, 1U);
  EXPECT_EQ(in.size_bytes.count(), 0U);
}

TEST(Capture, EveryFormOfLineIsReadAcrossTheClocksWrap) {
  const Summary summary = read_bytes(
      "a 4095999990 S Ci:1:002:0 s 80 06 0100 0000 0012 18 <\n"
      "b 4095999991 S Co:1:002:0 Z __ __ ____ ____ ____ 0\n"
      "c 4095999992 C Ii:1:002:3 0:8 4 = 00000000\n"
      "d 4095999993 C Zi:1:002:4 0:1:88:0 2 0:0:100 0:100:100 200 = 00\n"
      "e 10 C Bo:002:02 0 30 >\n");
  EXPECT_EQ(summary.totals().submitted, 2U);
  EXPECT_EQ(summary.totals().bytes, 234U);
  EXPECT_DOUBLE_EQ(summary.seconds, 20e-6);
}

TEST(Capture, TheLayoutOfTheUsbmonProgramReadsTheSame) {
  const Summary summary = read_bytes(
      "ffff0001 4999.9999 S Bi:2:005:1 - 16384 <\n"
      "ffff0002 5000.000000 S Bi:2:005:1 - 16384 <\n"
      "ffff0001 5000.000200 C Bi:2:005:1 0 72 =\n"
      "    00414243 44454647\n"
      "     . A B C  D E F G\n"
      "ffff0002 5000.000900123 C Bi:2:005:1 0 1528 =\n"
      "00010203 0405\n");
  EXPECT_EQ(format_json(summary), format_json(read_bytes(two_urbs)));
}

TEST(Capture, SubmissionsOfEveryTypeMayLackAStatus) {
  const Summary summary = read_bytes(
      "a 0.1 S Ii:1:002:3 -:8 4 <\nb 0.2 S Zi:1:002:4 -:1:88 1 -18:0:100 100 <\n"
      "c 0.3 S Co:1:002:0 s 00 09 0001 0000 0000 0\nc 0.4 C Co:1:002:0 - 0\n");
  EXPECT_EQ(summary.totals().submitted, 3U);
  EXPECT_THAT(summary.warnings, ElementsAre(HasSubstr("line 4")));
}

TEST(Capture, AnUnknownLayoutIsNotCalledDamaged) {
  for (const char* line :
       {"ffff0001 12:00:01.5 S Bi:2:005:1 -115 9 <\n", "7:ffff0001 1 S Bi:2:005:1 -115 9 <\n"}) {
    EXPECT_THAT(refusal_of(line), HasSubstr("line 1 is in a layout"));
  }
  EXPECT_THAT(refusal_of("ffff0001 1000 S Bi:2:005:1 -1"), HasSubstr("line 1 is cut short"));
}

TEST(Capture, TextSavedOnWindowsReadsTheSame) {
  std::string plain, crlf, utf16le = "\xff\xfe", utf16be = "\xfe\xff";
  for (int i = 0; i < 500; ++i) plain += two_urbs;  // longer than one piece of the reader's
  for (const char c : plain) crlf += c == '\n' ? "\r\n" : std::string(1, c);
  for (const char c : crlf) utf16le += {c, '\0'}, utf16be += {'\0', c};
  for (const auto& text : {"\xef\xbb\xbf" + crlf, utf16le, utf16be, utf16le.substr(2)}) {
    const Summary summary = read_bytes(text);
    EXPECT_EQ(format_table(summary), format_table(read_bytes(plain)));
    EXPECT_THAT(summary.warnings, ::testing::IsEmpty());
  }
}

TEST(Capture, ATerminalsOwnLinesAreOnlyWarnedOf) {
  const Summary summary = read_bytes("# cat 2u\n" + two_urbs + "^C\n");
  EXPECT_EQ(summary.totals().completed, 2U);
  EXPECT_THAT(summary.warnings, ElementsAre("line 1 and 1 more are not usbmon's"));
  EXPECT_EQ(summary.damage, "");
}

TEST(Capture, AFileCutShortGivesWhatItHasAndSaysSo) {
  const Summary text = read_bytes(two_urbs.substr(0, two_urbs.rfind("28 =")));
  EXPECT_EQ(text.totals().bytes, 72U);
  EXPECT_THAT(text.damage, HasSubstr("line 4 is cut short"));

  const std::string whole = pcap_header(189) + pcap_event('S', 10) + pcap_event('C', 35);
  EXPECT_EQ(read_bytes(whole).endpoints.at(bulk_in).completion_us.greatest(), 25);
  const Summary binary = read_bytes(whole.substr(0, whole.size() - 1));
  EXPECT_EQ(binary.totals().submitted, 1U);
  EXPECT_THAT(binary.damage, HasSubstr("packet 2"));
}

TEST(Capture, WhatIsNoCaptureIsRefusedByName) {
  EXPECT_THAT(refusal_of(""), HasSubstr("empty"));
  EXPECT_THAT(refusal_of("{\"start\": {}}"), HasSubstr("not a pcap, pcapng or usbmon text"));
  EXPECT_THAT(refusal_of(pcap_header(1)), HasSubstr("Ethernet packets"));
  EXPECT_THAT(refusal_of(pcap_header(249)), HasSubstr("USBPcap"));
  EXPECT_THAT(refusal_of(pcap_header(189).substr(0, 9)), HasSubstr("header is damaged"));
  EXPECT_THAT(refusal_of(pcap_header(189) + pcap_event('?', 0)), HasSubstr("packet 1 is damaged"));
  EXPECT_THAT(refusal_of("\x1f\x8b\x08\x08"), HasSubstr("zcat"));
  EXPECT_THAT(testing::error_of([] { read_capture("/dev/zero"); }), HasSubstr("not a pcap"));
  EXPECT_THAT(testing::error_of([] { read_capture("/"); }), HasSubstr("folder"));
}

TEST(Capture, AnOversizedFileIsRefusedUnread) {
  const testing::FakeRoot root;
  root.file("/huge", two_urbs);
  std::filesystem::resize_file(root.files().locate("/huge"), std::uint64_t{65} << 30);
  EXPECT_THAT(testing::error_of([&] { read_capture(root.files().locate("/huge")); }),
              HasSubstr("larger than 64 GiB"));
}

}  // namespace
}  // namespace usbeth::trace
