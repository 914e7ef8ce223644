// The distribution of any number of values, in at most a thousand buckets.
#pragma once

#include <cstdint>
#include <map>

namespace usbeth::trace {

// Values below 32 have a bucket each, and no other bucket is wider than 1/16 of its values.
class Histogram {
 public:
  struct Bucket {
    std::uint64_t low = 0;  // the least and the greatest value that fell into it
    std::uint64_t high = 0;
    std::uint64_t count = 0;
  };

  void add(std::uint64_t value);

  std::uint64_t count() const { return count_; }
  // In rising order, without the empty ones.
  const std::map<unsigned, Bucket>& buckets() const { return buckets_; }

  // These need at least one value.
  double mean() const { return sum_ / static_cast<double>(count_); }
  std::uint64_t least() const { return buckets_.begin()->second.low; }
  std::uint64_t greatest() const { return buckets_.rbegin()->second.high; }
  std::uint64_t percentile(unsigned percent) const;

 private:
  std::map<unsigned, Bucket> buckets_;
  std::uint64_t count_ = 0;
  double sum_ = 0;
};

}  // namespace usbeth::trace
