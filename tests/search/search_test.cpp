// The search on made-up machines, whose runs take ten seconds each.
#include "search/search.hpp"

#include <gmock/gmock.h>

#include <random>

#include "search/on_rig.hpp"
#include "usbeth/error.hpp"

namespace usbeth::search {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;

using Truth = std::function<std::optional<Measurement>(const Candidate&)>;

const Goal& throughput = goals()[0];
const Goal& delay = goals()[1];

struct Conditions {
  Goal goal = throughput;
  double noise = 0.01;
  double seconds = 900;
  unsigned seed = 1;
  Candidate current{"kernel"};
};

Outcome search_on(const Truth& truth, const Conditions& given = {}) {
  std::mt19937 random(given.seed);
  std::normal_distribution<double> noise(1, given.noise);
  double clock = 0;
  const auto measure = [&](const Candidate& candidate, Stage) {
    clock += 10;
    auto measurement = truth(candidate);
    if (measurement) measurement->value *= noise(random);
    return measurement;
  };
  const Space space = make_space(given.goal, given.current, {{0}, {1}, {2}, {3}}, {0}, false);
  Outcome outcome = run_search(space, given.goal, given.seconds, {measure, [&] { return clock; }});
  EXPECT_LE(clock, given.seconds);
  return outcome;
}

std::string chosen_in(const Outcome& outcome) {
  return outcome.finalists.at(outcome.chosen).candidate.name();
}

bool has(const Candidate& candidate, const std::string& setting) {
  return candidate.name().find(setting) != std::string::npos;
}

Measurement rate(double mbit) { return {mbit, mbit}; }

TEST(Search, CombinesTheSettingsThatHelp) {
  const Outcome outcome = search_on(
      [](const Candidate& c) -> std::optional<Measurement> {
        if (has(c, "buffers=mapped")) return std::nullopt;
        if (c.driver != "usbeth") return rate(500);
        return rate(600 * (has(c, "cpu=1") && !has(c, "cpus=1") ? 1.2 : 1) *
                    (has(c, "rx-urbs=64") ? 1.2 : 1));
      },
      {.noise = 0.003});
  EXPECT_EQ(outcome.verdict, Verdict::winner);
  EXPECT_EQ(chosen_in(outcome), "usbeth cpu=1 rx-urbs=64");
  EXPECT_GE(outcome.finalists.front().values.size(), 3U);
}

TEST(Search, SpareTimeFindsSmallGainsThatNoiseHid) {
  const auto truth = [](const Candidate& c) {
    if (c.driver != "usbeth") return rate(700);
    const bool both = has(c, "batch-time=0") && has(c, "rps-cpus=0-3");
    return rate(both ? 1550 : has(c, "batch-time=0") ? 1480 : 1400);
  };
  unsigned found = 0;
  for (unsigned seed = 0; seed < 100; ++seed) {
    const Outcome outcome = search_on(truth, {.noise = 0.03, .seed = seed});
    found += has(outcome.finalists.at(outcome.chosen).candidate, "batch-time=0") ? 1U : 0U;
  }
  EXPECT_GE(found, 75U);
}

TEST(Search, AmongEqualCandidatesItRarelyNamesAWinnerHoweverNoisyTheRuns) {
  for (const double noise : {0.002, 0.03, 0.1}) {
    unsigned changes = 0;
    for (unsigned seed = 0; seed < 100; ++seed) {
      const Outcome outcome =
          search_on([](const Candidate&) { return rate(900); }, {.noise = noise, .seed = seed});
      changes += outcome.verdict == Verdict::keep ? 0 : 1;
    }
    EXPECT_LE(changes, noise < 0.01 ? 0 : 5) << noise;
  }
}

TEST(Search, TwoEqualImprovementsAreATieAndTheSimplerIsAdvised) {
  const auto truth = [](const Candidate& c) { return rate(c.driver == "kernel" ? 600 : 900); };
  const Outcome outcome = search_on(truth);
  EXPECT_EQ(outcome.verdict, Verdict::tie);
  EXPECT_EQ(chosen_in(outcome), "kernel-tuned");
  EXPECT_THAT(format_json(outcome, throughput, {}), HasSubstr("\"winner\": null"));
  EXPECT_EQ(search_on(truth, {.seconds = 120}).verdict, Verdict::tie);
}

TEST(Search, InATieTheOneThatLooksBetterIsAdvised) {
  unsigned runs = 0;
  const Outcome outcome = search_on(
      [&](const Candidate& c) {
        if (c.driver != "usbeth") return rate(c.driver == "kernel" ? 300 : 900);
        return rate(
            std::array{945.0, 950.0, 800.0, 945.0, 950.0}[c.settings.empty() ? runs++ % 5 : 2]);
      },
      {.noise = 1e-6});
  EXPECT_EQ(outcome.verdict, Verdict::tie);
  EXPECT_EQ(chosen_in(outcome), "usbeth");
}

TEST(Search, AFullWireEndsItEarly) {
  const Outcome outcome = search_on([](const Candidate&) { return Measurement{941, 941, true}; });
  EXPECT_EQ(outcome.explored.size(), 3U);
  EXPECT_THAT(format_text(outcome, throughput, {}), HasSubstr("Keep what you have."));
}

TEST(Search, AShortDelayDoesNotCountIfItCostsTheRate) {
  const auto truth = [](const Candidate& c) {
    if (has(c, "qdisc=cake")) return Measurement{1, 300};
    return Measurement{has(c, "busy-poll") ? 4.0 : 9.0, 900};
  };
  EXPECT_EQ(chosen_in(search_on(truth, {.goal = delay})), "usbeth busy-poll");
}

TEST(Search, ItKeepsToItsTimeAndAdvisesNothingUnconfirmed) {
  const auto truth = [](const Candidate& c) { return rate(c.driver == "usbeth" ? 900 : 600); };
  for (const double seconds : {15, 45, 65}) {
    const Outcome outcome = search_on(truth, {.seconds = seconds});
    EXPECT_EQ(outcome.verdict, Verdict::out_of_time) << seconds;
    EXPECT_EQ(outcome.chosen, 0U);
  }
  EXPECT_EQ(chosen_in(search_on(truth, {.seconds = 110})), "usbeth");
}

TEST(Search, WithoutTheCurrentSetUpThereIsNothingToCompareWith) {
  EXPECT_THROW(search_on([](const Candidate&) { return std::nullopt; }), Error);
}

TEST(Search, TheUsersOptionsAreItsStartAndThoseNotAboutSpeedStay) {
  const Candidate current = usbeth_with("--chip r8153 --uplink --cpu 0 --no-gro --speed=100");
  EXPECT_EQ(current.name(), "usbeth cpu=0 no-gro speed=100");
  const auto truth = [](const Candidate& c) {
    return rate(c.driver != "usbeth" || has(c, "no-gro") ? 50 : 94);
  };
  EXPECT_EQ(chosen_in(search_on(truth, {.current = current})), "usbeth speed=100");
  EXPECT_THROW(usbeth_with("cpu=2"), UsageError);
}

Strings commands_for(const Candidate& wanted, const Candidate& current, const Site& site) {
  const Outcome outcome{.finalists = {{current}, {wanted}}, .chosen = 1};
  return report::lasting_commands(conclusion_of(outcome, throughput, site), site.adapter);
}

TEST(Advice, TheCommandsSetWhatWasMeasuredAndNothingElse) {
  const Site site{{"eth1", "2-1", {"--uplink"}}};
  const std::string tune = "sudo usbeth tune --interface eth1 --persist";
  EXPECT_THAT(commands_for({"kernel-tuned"}, {"usbeth"}, site),
              ElementsAre("sudo systemctl disable --now usbeth@eth1", tune));
  EXPECT_THAT(commands_for({"kernel", {{"qdisc", "cake"}, {"irq-cpu", "5"}}}, {"kernel"}, site),
              ElementsAre(tune + " --skip napi,rps,xps,ncm,cpu --irq-cpu 5 --qdisc cake"));
  EXPECT_THAT(commands_for({"usbeth", {{"cpu", "1"}, {"busy-poll", ""}, {"rps-cpus", "2-3"}}},
                           {"kernel"}, site),
              ElementsAre(tune + " --skip irq,napi,xps,qdisc,ncm,cpu --rps-cpus 2-3",
                          "echo 'USBETH_OPTIONS=--port 2-1 --wait --uplink --busy-poll --cpu=1' | "
                          "sudo install -D -b -m 644 /dev/stdin /etc/usbeth/eth1.conf",
                          "sudo systemctl enable --now usbeth@eth1"));
}

TEST(Advice, TheUsersUnitAndTakeoverFlagsStay) {
  EXPECT_THAT(commands_for({"usbeth"}, usbeth_with("--no-adopt --cpu 0"),
                           {.adapter = {"eth1", "2-1"}, .early = true}),
              ElementsAre(HasSubstr("=--port 2-1 --no-adopt' "), HasSubstr(" usbeth-early@eth1")));
}

Truth with_requests(double kernel_mbit, double tuned_mbit, double usbeth_requests) {
  return [=](const Candidate& c) {
    const bool usbeth = c.driver == "usbeth";
    const double mbit = usbeth ? 900 : c.driver == "kernel" ? kernel_mbit : tuned_mbit;
    return Measurement{mbit, mbit, false, usbeth ? usbeth_requests : 1000};
  };
}

TEST(Advice, ItSaysWhatItsChoiceIsWorseAt) {
  const Site site{.kernel_driver = "r8152"};
  const auto answer = [&](const Truth& truth, const Candidate& current) {
    return advice_of(search_on(truth, {.noise = 0.001, .current = current}), throughput, site)
        .at(0);
  };
  EXPECT_THAT(answer(with_requests(500, 600, 500), {"kernel"}),
              ::testing::ContainsRegex("usbeth is best: .* worse than r8152 at echo .0.50"));
  EXPECT_THAT(answer(with_requests(900, 900, 500), {"usbeth"}),
              ::testing::ContainsRegex("^Keep .* worse than r8152 at echo .0.50.*in one run"));
}

TEST(Search, RequestsBreakATie) {
  EXPECT_EQ(chosen_in(search_on(with_requests(500, 900, 2000), {.noise = 0.001})), "usbeth");
  EXPECT_EQ(chosen_in(search_on(with_requests(500, 900, 500), {.noise = 0.001})), "kernel-tuned");
}

TEST(Advice, ItSaysWhatItDidNotTry) {
  const auto answer = [](const Truth& truth, double seconds) {
    return advice_of(search_on(truth, {.noise = 0.001, .seconds = seconds}), throughput, {}).at(0);
  };
  const auto equals = [](const Candidate&) { return rate(600); };
  EXPECT_THAT(answer(equals, 60), HasSubstr("Some settings were not tried"));
  EXPECT_THAT(answer(equals, 900), ::testing::EndsWith("was clearly better."));
  const auto refused = [](const Candidate& c) {
    return c.driver == "usbeth" ? std::nullopt : std::optional(rate(600));
  };
  EXPECT_THAT(answer(refused, 900), HasSubstr("usbeth could not be tried"));
}

TEST(Steps, EveryCandidateIsOneRunOfTheGoalsWorkload) {
  const rig::Step step = step_for({.goal = delay}, {"usbeth", {{"cpu", "1"}, {"rps-cpus", "2-3"}}});
  EXPECT_EQ(step.load.name, "rtt-load");
  EXPECT_THAT(step.usbeth_options, ElementsAre("--cpu=1"));
  EXPECT_EQ(step.placement.rps_cpus, std::vector({2U, 3U}));
  EXPECT_THROW(step_for({{.workloads = {"tcp-rx"}}, delay}, {"kernel"}), UsageError);
  EXPECT_THROW(step_for({{.workloads = {"udp-rx"}}, throughput}, {"kernel"}), UsageError);
  EXPECT_THROW(step_for({{.settings = {"mtu=9000"}}, throughput}, {"kernel"}), UsageError);
  EXPECT_EQ(step_for({{.settings = {"streams=2"}}, throughput}, {"kernel"}).load.streams, 2U);
}

}  // namespace
}  // namespace usbeth::search
