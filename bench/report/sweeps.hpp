// What a sweep shows.
#pragma once

#include "report/analysis.hpp"

namespace usbeth::report {

// The points of one sweep under one driver.
struct Curve {
  const Cell* reference = nullptr;  // the default, or else the first point
  std::vector<Pair> points;

  bool has_default() const { return points.front().against_default(); }
  // The one to choose in this test alone, or null for the default.
  const Pair* winner() const;
  // Without a full stop.
  std::string sentence() const;
};

// By more than a percentage point, which rules a setting out.
bool loses_more_packets(const Cell& point, const Cell& usual);

// That set-up's figures in every test that has the same point, and then those at the default.
std::pair<Figures, Figures> figures_at(const Cell& point, const std::vector<Pair>& points);

std::vector<Curve> curves_of(const Analysis& analysis);

}  // namespace usbeth::report
