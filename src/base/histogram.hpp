// The distribution of any number of values, in at most a thousand buckets.
#pragma once

#include <cstdint>
#include <vector>

namespace usbeth {

// Values below 32 have a bucket each. No other bucket is wider than 1/16 of its values, and none
// spans a power of two. The figures of an empty histogram are NaN.
class Histogram {
 public:
  struct Bucket {
    double low = 0;  // the least and the greatest value that fell into it
    double high = 0;
    std::uint64_t count = 0;
  };

  Histogram() = default;
  // From buckets of any width, in rising order, as a file holds them.
  explicit Histogram(std::vector<Bucket> buckets);
  // With a bucket for each value, so that a percentile is the value of nearest rank. Skips NaN.
  static Histogram exact(std::vector<double> values);

  // Only for a histogram that started empty. It does not allocate after reserve().
  void add(std::uint64_t value);
  void reserve();

  bool empty() const { return count_ == 0; }
  std::uint64_t count() const { return count_; }
  // In rising order, without the empty ones.
  std::vector<Bucket> buckets() const;

  // Of the values given to add(). The buckets do not tell it, so a file does not keep it.
  double sum() const { return sum_; }
  // These come from the buckets alone, so they are the same after saving and loading.
  double least() const;
  double greatest() const;
  double mean() const;
  // `share` is from 0 to 1, such as 0.99.
  double percentile(double share) const;

 private:
  std::vector<Bucket> buckets_;
  std::uint64_t count_ = 0;
  double sum_ = 0;
  bool exact_ = false;
};

}  // namespace usbeth
