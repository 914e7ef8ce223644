#include <gmock/gmock.h>

#include <algorithm>

#include "host/command_prefix.hpp"
#include "rig/clients.hpp"
#include "rig/plan.hpp"
#include "rig/subject.hpp"
#include "rig/tcp_streams.hpp"
#include "rig/text.hpp"
#include "rig/traffic.hpp"

namespace usbeth::rig {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::ThrowsMessage;

Strings titles_of(Options options) {
  options.repeats = options.repeats.value_or(1);
  options.trace = false;
  Strings titles;
  for (const Step& step : make_plan(options)) titles.push_back(describe(step));
  return titles;
}

TEST(Plan, TheDefaultTakesAboutFourMinutes) {
  EXPECT_NEAR(estimate_seconds(make_plan({})), 220, 30);
}

TEST(Plan, TheDefaultHasTheTunedKernelAndRequestsThatNeedNoServer) {
  EXPECT_THAT(titles_of({}), testing::Contains("kernel-tuned echo connections=32"));
}

TEST(Plan, EverydayTrafficHasShortWindowsOnTheBoardAndKeepsItsStreams) {
  for (const Step& step : make_plan({.preset = "everyday", .on_board = true})) {
    EXPECT_LT(step.load.seconds, 1) << describe(step);
    EXPECT_EQ(step.load.streams == 200U, step.load.name == "many-streams-tx");
    EXPECT_EQ(step.load.streams == 1U, step.load.name == "tunnel-rx");
  }
}

TEST(Plan, OfferedRatesFollowTheLinkUnlessTheyWereSet) {
  const auto titles_at = [](double link_mbit, Options options) {
    options.drivers = {"kernel"};
    options.repeats = 1;
    options.trace = false;
    Strings titles;
    for (const Step& planned : make_plan(options)) {
      const Step step = at_link_speed(at_link_speed(planned, link_mbit), link_mbit);
      titles.push_back(describe(step) + " at " + std::to_string(step.load.mbit.value()));
    }
    return titles;
  };
  EXPECT_EQ(titles_at(2500, {.workloads = {"udp-rx"}}).back(),
            "kernel udp-rx offered-mbit=2375 at 2375");
  EXPECT_EQ(titles_at(0, {.workloads = {"udp-rx"}}).back(),
            "kernel udp-rx offered-mbit=950 at 950");
  EXPECT_THAT(titles_at(100, {.workloads = {"quic-rx"}}), ElementsAre("kernel quic-rx at 94"));
  EXPECT_THAT(
      titles_at(100, {.workloads = {"quic-rx", "udp-tx"}, .settings = {"mbit=7"}}),
      ElementsAre("kernel quic-rx offered-mbit=7 at 7", "kernel udp-tx offered-mbit=7 at 7"));
}

TEST(Plan, RepeatsAlternateBetweenDrivers) {
  EXPECT_THAT(titles_of({.preset = "quick", .workloads = {"tcp-tx"}, .repeats = 2}),
              ElementsAre("kernel tcp-tx", "usbeth tcp-tx", "usbeth tcp-tx", "kernel tcp-tx"));
}

TEST(Plan, TheArticlesPresetHasTheirMethod) {
  const Plan plan = make_plan({.preset = "articles", .trace = false});
  EXPECT_EQ(plan.size(), 5 * 4 * 5);
  const Step& step = plan.front();
  EXPECT_EQ(std::tuple(step.load.streams, step.load.seconds, step.load.warm_up),
            std::tuple(10U, 60.0, 5.0));
  EXPECT_EQ(step.placement.clock_mhz, 0U);
}

TEST(Plan, TheBoardHasShortWindowsAndTenStreamsUnlessToldOtherwise) {
  const auto method = [](const Options& options) {
    const Step step = make_plan(options).front();
    return std::tuple(step.load.streams, step.load.seconds, step.load.warm_up, step.zero_copy);
  };
  EXPECT_EQ(method({.preset = "articles", .on_board = true}), std::tuple(10U, 0.8, 0.25, true));
  EXPECT_EQ(method({.seconds = 2,
                    .warm_up = 1,
                    .settings = {"streams=3"},
                    .no_zero_copy = true,
                    .on_board = true}),
            std::tuple(3U, 2.0, 1.0, false));
  EXPECT_THAT(titles_of({.drivers = {"kernel"}, .workloads = {"tcp-streams-rx"}, .on_board = true}),
              testing::SizeIs(3));
}

TEST(Plan, RpsTakesCoresOrNone) {
  const auto cores = [](const std::string& value) {
    return make_plan({.drivers = {"kernel"}, .settings = {"rps-cpus=" + value}})
        .front()
        .placement.rps_cpus.value();
  };
  EXPECT_THAT(cores("0,2-3"), ElementsAre(0, 2, 3));
  EXPECT_THAT(cores("none"), ElementsAre());
  for (const char* wrong : {"", "f", "1,x", "3-1"}) {
    EXPECT_THAT([&] { cores(wrong); }, ThrowsMessage<UsageError>(HasSubstr("such as 1-3")));
  }
}

TEST(Plan, ASeriesYieldsToASetting) {
  Options options{.drivers = {"kernel"}, .workloads = {"route"}};
  EXPECT_THAT(titles_of(options),
              ElementsAre("kernel route upload-mbit=100", "kernel route upload-mbit=250",
                          "kernel route upload-mbit=500", "kernel route upload-mbit=unlimited"));
  options.settings = {"mbit=7"};
  EXPECT_THAT(titles_of(options), ElementsAre("kernel route upload-mbit=7"));
}

TEST(Plan, AnyOtherNameGoesToTheDriverAsItIs) {
  const Plan plan = make_plan({.drivers = {"usbeth"},
                               .workloads = {"tcp-rx"},
                               .sweeps = {"anything=off,2"},
                               .repeats = 1,
                               .settings = {"no-gro", "anything=9"},
                               .trace = false});
  ASSERT_EQ(plan.size(), 3);
  EXPECT_THAT(plan[0].usbeth_options, ElementsAre("--no-gro", "--anything=off"));
  EXPECT_THAT(plan[1].usbeth_options, ElementsAre("--no-gro", "--anything=2"));
  EXPECT_THAT(plan[2].usbeth_options, ElementsAre("--no-gro", "--anything=9"));
  EXPECT_FALSE(same_driver(plan[0], plan[1]));
}

TEST(Plan, SweepsShareOneRunAtTheDefault) {
  EXPECT_THAT(titles_of({.drivers = {"kernel"},
                         .workloads = {"tcp-rx"},
                         .sweeps = {"mtu=9000", "qdisc=cake", "rps-cpus=1-3"}}),
              ElementsAre("kernel tcp-rx mtu=9000", "kernel tcp-rx qdisc=cake",
                          "kernel tcp-rx rps-cpus=1-3", "kernel tcp-rx"));
  EXPECT_THAT(titles_of({.drivers = {"kernel"}, .workloads = {"udp-rx"}, .sweeps = {"mbit=7"}}),
              ElementsAre("kernel udp-rx offered-mbit=7"));
}

TEST(Streams, CountsThatWereReadAcrossAHoldUpAreReadAgain) {
  double clock = 10;
  std::vector<double> hold_ups{0.002, 0.2};
  const auto read = [&] {
    const TcpStreams streams{{1, {.bytes_received = static_cast<std::uint64_t>(clock * 100)}}};
    clock += hold_ups.back();
    hold_ups.pop_back();
    return streams;
  };
  const auto [streams, at] = read_at_one_time(read, [&] { return clock; }, 0.01);
  EXPECT_NEAR(static_cast<double>(streams.at(1).bytes_received), at * 100, 2);
}

TEST(Plan, ANeighbourBringsItsOwnWorkloads) {
  EXPECT_THAT(titles_of({.drivers = {"kernel"}, .neighbour = "true"}),
              ElementsAre("kernel neighbour-tx", "kernel neighbour-rx"));
}

TEST(Plan, WrongUsageIsNamed) {
  const std::vector<std::pair<Options, std::string>> cases{
      {{.workloads = {"tcp"}}, "unknown workload 'tcp'; choose from tcp-tx"},
      {{.drivers = {"linux"}}, "unknown driver"},
      {{.sweeps = {"streams"}}, "NAME=V1,V2"},
      {{.sweeps = {"streams=1,,2"}}, "NAME=V1,V2"},
      {{.sweeps = {"streams=0"}}, "from 1 to 256"},
      {{.workloads = {"tcp-duplex"}, .settings = {"streams=129"}}, "at most 128"},
      {{.workloads = {"quic-tx"}, .settings = {"payload=65508"}}, "at most 65507"},
      {{.workloads = {"tcp-rx"}, .neighbour = "true"}, "neighbour-rx"},
      {{.sweeps = {"mtu=576"}}, "from 1280"},
      {{.sweeps = {"qdisc=htb"}}, "give fq_codel"},
      {{.sweeps = {"pps=5"}}, "none of the chosen workloads"},
      {{.drivers = {"kernel"}, .sweeps = {"cpu=0,1"}}, "needs usbeth"},
      {{.preset = "everything", .repeats = 1000}, "over 100000 runs"},
  };
  for (const auto& each : cases) {
    EXPECT_THAT([&] { make_plan(each.first); }, ThrowsMessage<UsageError>(HasSubstr(each.second)));
  }
}

std::vector<Subject> subjects_for(const Options& options) {
  return choose_subjects(options,
                         {{"eth1", "2-1", {"r8153"}}, {"eth2", "2-2", {"ax88179"}}, {"end0"}});
}

TEST(Subjects, EachAdapterMayHaveItsOwnFarEnd) {
  const auto subjects = subjects_for({.servers = {"AX88179=192.0.2.2", "192.0.2.1"},
                                      .addresses = {"2-1=192.0.2.9/24"},
                                      .far_prefixes = {"ssh -o Port=2 'my pc'"}});
  ASSERT_EQ(subjects.size(), 2);
  EXPECT_EQ(subjects[0].server, "192.0.2.1");
  EXPECT_EQ(subjects[1].server, "192.0.2.2");
  EXPECT_THAT(subjects[0].addresses, ElementsAre("192.0.2.9/24"));
  EXPECT_THAT(subjects[1].addresses, ElementsAre());
  EXPECT_THAT(subjects[1].far_prefix, ElementsAre("ssh", "-o", "Port=2", "my pc"));
}

TEST(Subjects, AnyInterfaceCanBeNamed) {
  const auto subjects =
      subjects_for({.adapters = {"end0"}, .servers = {"192.0.2.1"}, .servers6 = {"2001:db8::2"}});
  ASSERT_EQ(subjects.size(), 1);
  EXPECT_EQ(subjects[0].usb_port, "");
  EXPECT_EQ(subjects[0].server6, "2001:db8::2");
}

TEST(Subjects, MistakesAreNamed) {
  const std::vector<std::pair<Options, std::string>> cases{
      {{.adapters = {"eth9"}}, "the interfaces are: eth1, eth2, end0"},
      {{.servers = {"eth9=192.0.2.1"}}, "no interface, chip or USB port 'eth9'"},
      {{.servers = {"eth1=192.0.2.1"}}, "add --server eth2=HOST"},
      {{.servers = {"192.0.2.1", "192.0.2.2"}}, "given twice"},
      {{.servers = {"192.0.2.1"}, .addresses = {"192.0.2.9"}}, "prefix length"},
      {{.servers = {"192.0.2.1"}, .far_prefixes = {"ssh 'pc"}}, "quote is left open"},
  };
  for (const auto& each : cases) {
    EXPECT_THAT([&] { subjects_for(each.first); }, ThrowsMessage<Error>(HasSubstr(each.second)));
  }
}

TEST(FarEnd, WordsArriveWholeWithOrWithoutAShellOnTheWay) {
  const std::string word = "{ fill(0, 18) } 'a' $HOME `b`;";
  const Argv like_ssh{"sh", "-c", "sh -c \"$*\"", "sh"};
  for (const Argv& prefix : {Strings{"env"}, like_ssh}) {
    EXPECT_EQ(output_of(host::CommandPrefix(prefix).command({"printf", "[%s]", word})),
              "[" + word + "]");
  }
  EXPECT_THAT([] { host::CommandPrefix({"false"}); },
              ThrowsMessage<Error>(HasSubstr("`false` does not work")));
}

TEST(FarEnd, ReadsPauseFrames) {
  EXPECT_EQ(
      read_pause_frames_received("NIC statistics:\n  rx_packets: 9\n  rx_flow_control_xoff: 41\n"),
      41U);
  EXPECT_EQ(read_pause_frames_received("NIC statistics:\n  rx_packets: 9\n"), std::nullopt);
}

TEST(Clients, ReadsPingWithoutItsDuplicates) {
  const auto trips = read_ping(
      "64 bytes from 192.0.2.1: icmp_seq=1 ttl=64 time=0.250 ms\n"
      "64 bytes from 192.0.2.1: icmp_seq=1 ttl=64 time=0.300 ms (DUP!)\n"
      "64 bytes from 192.0.2.1: icmp_seq=3 ttl=64 time=12 ms\n\n"
      "3 packets transmitted, 2 received, +1 duplicates, 33.3% packet loss, time 41ms\n");
  EXPECT_THAT(trips.samples_ms, ElementsAre(0.25, 12));
  EXPECT_EQ(trips.sent, 3U);
}

TEST(Clients, AThrottleIsSharedAmongTheStreams) {
  EXPECT_THAT(join_quoted(tcp_options({.streams = 10}, 5, 60, 400)),
              HasSubstr("-P 10 -t 60 -O 5 -b 40000000 "));
}

TEST(Search, FindsTheHighestRateThatHolds) {
  for (const double limit : {0.0, 30.0, 333.0, 950.0, 2000.0}) {
    unsigned trials = 0;
    const double found = search_rate(960, [&](double rate) {
      ++trials;
      return rate <= limit;
    });
    EXPECT_LE(found, limit);
    EXPECT_NEAR(found, std::min(limit, 960.0), 960.0 / 128);
    EXPECT_EQ(trials, limit > 960 ? 1 : search_trials);
  }
}

TEST(Child, OneThatIgnoresSigtermIsKilled) {
  Child child({"sh", "-c", "trap '' TERM; echo ready; sleep 100"}, {}, 0.1);
  ASSERT_TRUE(wait_until(30, [&] { return !child.output().empty(); }));
  child.stop();
  child.wait(30);
  EXPECT_EQ(child.last_error(), "signal 9 (Killed)");
}

}  // namespace
}  // namespace usbeth::rig
