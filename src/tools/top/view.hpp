// Readings as text.
#pragma once

#include <deque>
#include <string>
#include <vector>

#include "top/sampler.hpp"

namespace usbeth::top {

// For a pipe: a heading, and a line for each reading. A missing figure is "-".
std::string plain_heading();
std::string plain_line(const Reading& reading);

struct Canvas {
  std::size_t columns = 80;
  std::size_t rows = 24;
  bool unicode = false;
};

// A screenful about the last reading, with the others as its history. Any size will do.
std::vector<std::string> draw(const std::deque<Reading>& history, const Canvas& canvas);

}  // namespace usbeth::top
