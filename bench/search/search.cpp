#include "search/search.hpp"

#include <algorithm>
#include <list>

#include "report/wording.hpp"
#include "usbeth/error.hpp"

namespace usbeth::search {
namespace {

using report::least_gain;

constexpr std::size_t most_leaders = 4;
constexpr std::size_t most_finalists = 3;
constexpr std::size_t usual_rounds = 3;
constexpr std::size_t most_rounds = 5;
// Carrying less is the easy way to a short delay or an idle CPU, and is no answer.
constexpr double least_share_of_rate = 0.9;

double median(const std::vector<double>& values) { return report::summarise(values).median; }

class Search {
 public:
  Search(const Space& space, const Goal& goal, double seconds, const Runner& runner)
      : space_(space),
        goal_(goal),
        higher_is_better_(report::measure_of(goal.metric).higher_is_better),
        runner_(runner),
        deadline_(runner.now() + seconds) {}

  Outcome run() {
    explore();
    outcome_.explored.assign(explored_.begin(), explored_.end());
    choose_finalists();
    if (outcome_.finalists.size() > 1) {
      confirm();
    } else if (!tried_every_driver_) {
      outcome_.verdict = Verdict::out_of_time;
    }
    return std::move(outcome_);
  }

 private:
  // Going by the runs so far, with one more for giving the adapter back.
  std::size_t runs_left() const {
    const double each =
        durations_.empty() ? 0 : 1.1 * std::max(median(durations_), durations_.back());
    const double left = std::max(deadline_ - runner_.now(), 0.0);
    return static_cast<std::size_t>(std::clamp(left / std::max(each, 1e-3) - 1, 0.0, 1e6));
  }
  bool may_explore() const { return runs_left() > most_finalists * usual_rounds && !wire_is_full_; }

  void measure(Tried& tried, Stage stage) {
    const double began = runner_.now();
    const auto measurement = runner_.measure(tried.candidate, stage);
    if (!measurement) return;
    durations_.push_back(runner_.now() - began);
    tried.values.push_back(measurement->value);
    tried.mbit.push_back(measurement->mbit);
    if (measurement->requests_per_s) tried.requests_per_s.push_back(*measurement->requests_per_s);
    wire_is_full_ |= higher_is_better_ && measurement->fills_wire;
  }

  // Measures it, unless that has been done.
  Tried& explored(const Candidate& candidate) {
    const auto found = std::ranges::find(explored_, candidate, &Tried::candidate);
    if (found != explored_.end()) return *found;
    measure(explored_.emplace_back(candidate), Stage::explore);
    return explored_.back();
  }

  // Higher is better, and 0 is unusable.
  double merit(const Tried& tried) const {
    if (tried.values.empty() || is_ruled_out(tried, explored_.front(), goal_)) return 0;
    return higher_is_better_ ? median(tried.values) : 1 / median(tried.values);
  }
  bool looks_better(const Tried& one, const Tried& other) const {
    return merit(one) > (1 + least_gain) * merit(other);
  }

  void explore() {
    if (explored(space_.current).values.empty()) {
      throw Error("the current set-up could not be measured, for the reason above");
    }
    std::vector<const Tried*> bests;
    for (const Candidate& seed : space_.seeds) {
      if (runs_left() == 0) return;
      const Tried* best = &explored(seed);
      if (best->values.empty()) outcome_.missing_drivers.push_back(seed.name());
      const Tried& current = explored_.front();
      if (seed.driver == current.candidate.driver && !looks_better(*best, current)) best = &current;
      if (!best->values.empty()) bests.push_back(best);
    }
    tried_every_driver_ = true;
    std::ranges::sort(bests, std::greater(), [&](const Tried* tried) { return merit(*tried); });
    for (const Tried* best : bests) climb_from(best);
    outcome_.exhausted = wire_is_full_ || may_explore();
    look_again();
  }

  // Noise can hide a small gain, so spare time goes to more runs of the leaders.
  void look_again() {
    std::vector<Tried*> leaders;
    for (Tried& tried : explored_) {
      if (!tried.values.empty()) leaders.push_back(&tried);
    }
    const auto by_merit = [&](const Tried* tried) { return merit(*tried); };
    std::ranges::sort(leaders, std::greater(), by_merit);
    leaders.resize(std::min(leaders.size(), most_leaders));
    for (Tried* tried : leaders) {
      for (std::size_t runs = tried->values.size(); runs < usual_rounds && may_explore(); ++runs)
        measure(*tried, Stage::explore);
    }
    climb_from(std::ranges::max(leaders, {}, by_merit));
  }

  // Until a pass over the settings finds nothing better.
  void climb_from(const Tried* best) {
    for (const Tried* before = nullptr; best != before;) {
      before = best;
      best = &improve(*before);
    }
  }

  // One pass over the driver's settings.
  const Tried& improve(const Tried& start) {
    const Tried* best = &start;
    for (const Dimension& dimension : space_.dimensions) {
      if (dimension.driver != start.candidate.driver) continue;
      for (const std::string& value : dimension.values) {
        if (!may_explore()) return *best;
        Candidate candidate = best->candidate;
        candidate.settings[dimension.setting] = value;
        Tried& tried = explored(candidate);
        // Once may be luck.
        if (looks_better(tried, *best) && tried.values.size() == 1) measure(tried, Stage::explore);
        if (looks_better(tried, *best)) best = &tried;
      }
    }
    return *best;
  }

  // How much of a change it is: first the driver, then its settings.
  auto effort(const Candidate& candidate) const {
    const auto driver = std::ranges::find(space_.seeds, candidate.driver, &Candidate::driver);
    return std::pair(driver - space_.seeds.begin(), candidate.settings.size());
  }

  // The simplest that is about as good as the best, and its strongest rival.
  void choose_finalists() {
    outcome_.finalists.push_back({space_.current});
    std::vector<const Tried*> better;
    for (const Tried& tried : explored_) {
      if (looks_better(tried, explored_.front())) better.push_back(&tried);
    }
    if (better.empty()) return;
    std::ranges::sort(better, std::greater(), [&](const Tried* tried) { return merit(*tried); });
    // Twice the least gain, as the best has had luck on its side.
    const auto is_close = [&](const Tried* tried) {
      return merit(*tried) * (1 + 2 * least_gain) >= merit(*better.front());
    };
    const auto simplest = [&](const std::vector<const Tried*>& among) -> const Tried& {
      return *std::ranges::min(among, {},
                               [&](const Tried* tried) { return effort(tried->candidate); });
    };
    better.erase(std::ranges::partition_point(better, is_close), better.end());
    const Tried& favourite = simplest(better);
    outcome_.finalists.push_back({favourite.candidate});

    std::erase_if(better, [&](const Tried* tried) {
      const bool only_adds =
          tried->candidate.driver == favourite.candidate.driver &&
          std::ranges::includes(tried->candidate.settings, favourite.candidate.settings);
      return only_adds && !looks_better(*tried, favourite);
    });
    if (better.empty()) return;
    // Without the settings that added nothing to it.
    const Tried& strongest = *better.front();
    std::erase_if(better, [&](const Tried* tried) {
      return tried->candidate.driver != strongest.candidate.driver ||
             looks_better(strongest, *tried);
    });
    outcome_.finalists.push_back({simplest(better).candidate});
  }

  void confirm() {
    std::vector<Tried>& finalists = outcome_.finalists;
    const std::size_t count = runs_left() < most_finalists * usual_rounds ? 2 : finalists.size();
    // The number of rounds does not depend on their outcome, which would favour a false winner.
    for (std::size_t round = 0; round < most_rounds && runs_left() >= count; ++round) {
      for (std::size_t i = 0; i < count; ++i) {
        measure(finalists[round % 2 == 0 ? i : count - 1 - i], Stage::confirm);
      }
    }
    if (finalists.front().values.size() < 2) {
      outcome_.verdict = Verdict::out_of_time;
      return;
    }
    std::vector<report::Candidate> figures;
    figures.reserve(finalists.size());
    for (const Tried& tried : finalists) figures.push_back(figures_of(tried, finalists[0], goal_));
    const report::Candidate& best = report::choose(figures);
    outcome_.chosen = static_cast<std::size_t>(&best - figures.data());
    if (outcome_.chosen == 0) return;
    outcome_.verdict = Verdict::winner;
    for (std::size_t i = 1; i < finalists.size(); ++i) {
      const bool beaten = is_ruled_out(finalists[i], finalists[0], goal_) ||
                          report::Comparison(best.figures, figures[i].figures).standing() ==
                              report::Standing::better;
      if (i != outcome_.chosen && !beaten) outcome_.verdict = Verdict::tie;
    }
  }

  const Space& space_;
  const Goal& goal_;
  bool higher_is_better_;
  const Runner& runner_;
  double deadline_;
  std::vector<double> durations_;
  std::list<Tried> explored_;  // the current set-up first
  bool tried_every_driver_ = false;
  bool wire_is_full_ = false;  // so that no other setting could carry more
  Outcome outcome_;
};

report::Figures one_figure(std::string_view test, std::string_view metric,
                           const std::vector<double>& values) {
  if (values.empty()) return {};
  const report::Summary runs = report::summarise(values);
  return {
      {{std::string(metric)}, {std::string(test), &report::measure_of(metric), runs, runs.median}}};
}

}  // namespace

Outcome run_search(const Space& space, const Goal& goal, double seconds, const Runner& runner) {
  return Search(space, goal, seconds, runner).run();
}

bool is_ruled_out(const Tried& tried, const Tried& current, const Goal& goal) {
  return !report::measure_of(goal.metric).higher_is_better && !tried.mbit.empty() &&
         !current.mbit.empty() && median(tried.mbit) < least_share_of_rate * median(current.mbit);
}

report::Candidate figures_of(const Tried& tried, const Tried& current, const Goal& goal) {
  if (is_ruled_out(tried, current, goal)) return {};
  return {tried.candidate.name(), one_figure(goal.name, goal.metric, tried.values),
          one_figure(closed_loop_workload, "requests_per_s", tried.requests_per_s)};
}

report::Figures rate_of(const Tried& tried) {
  return one_figure("throughput", "total_mbit", tried.mbit);
}

}  // namespace usbeth::search
