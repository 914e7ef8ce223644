#include "trace/histogram.hpp"

#include <algorithm>
#include <bit>

namespace usbeth::trace {

void Histogram::add(std::uint64_t value) {
  const auto shift = static_cast<unsigned>(std::bit_width(value >> 5));
  const unsigned index = shift * 16 + static_cast<unsigned>(value >> shift);
  Bucket& bucket = buckets_.try_emplace(index, Bucket{value, value}).first->second;
  bucket = {std::min(bucket.low, value), std::max(bucket.high, value), bucket.count + 1};
  ++count_;
  sum_ += static_cast<double>(value);
}

std::uint64_t Histogram::percentile(unsigned percent) const {
  std::uint64_t rank = std::max<std::uint64_t>((count_ * percent + 99) / 100, 1);
  for (const auto& [index, bucket] : buckets_) {
    if (rank < bucket.count) {
      const double share = static_cast<double>(rank - 1) / static_cast<double>(bucket.count - 1);
      return bucket.low +
             static_cast<std::uint64_t>(share * static_cast<double>(bucket.high - bucket.low));
    }
    if (rank == bucket.count) return bucket.high;
    rank -= bucket.count;
  }
  return greatest();
}

}  // namespace usbeth::trace
