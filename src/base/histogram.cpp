#include "base/histogram.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <iterator>
#include <limits>
#include <utility>

namespace usbeth {
namespace {

constexpr double no_figure = std::numeric_limits<double>::quiet_NaN();

constexpr std::size_t bucket_index(std::uint64_t value) {
  const auto shift = static_cast<std::size_t>(std::bit_width(value >> 5));
  return shift * 16 + static_cast<std::size_t>(value >> shift);
}

bool is_filled(const Histogram::Bucket& bucket) { return bucket.count != 0; }
double weight_of(const Histogram::Bucket& bucket) { return static_cast<double>(bucket.count); }

}  // namespace

Histogram::Histogram(std::vector<Bucket> buckets) : buckets_(std::move(buckets)) {
  for (const Bucket& bucket : buckets_) count_ += bucket.count;
}

Histogram Histogram::exact(std::vector<double> values) {
  std::erase_if(values, [](double value) { return std::isnan(value); });
  std::ranges::sort(values);
  Histogram histogram;
  for (const double value : values) histogram.buckets_.push_back({value, value, 1});
  histogram.count_ = values.size();
  histogram.exact_ = true;
  return histogram;
}

void Histogram::add(std::uint64_t value) {
  const std::size_t index = bucket_index(value);
  if (index >= buckets_.size()) buckets_.resize(index + 1);
  Bucket& bucket = buckets_[index];
  const auto real = static_cast<double>(value);
  bucket.low = bucket.count++ == 0 ? real : std::min(bucket.low, real);
  bucket.high = std::max(bucket.high, real);
  ++count_;
  sum_ += real;
}

void Histogram::reserve() {
  buckets_.resize(bucket_index(std::numeric_limits<std::uint64_t>::max()) + 1);
}

std::vector<Histogram::Bucket> Histogram::buckets() const {
  std::vector<Bucket> filled;
  std::ranges::copy_if(buckets_, std::back_inserter(filled), is_filled);
  return filled;
}

double Histogram::least() const { return empty() ? no_figure : buckets().front().low; }

double Histogram::greatest() const { return empty() ? no_figure : buckets().back().high; }

double Histogram::mean() const {
  double total = 0;
  for (const Bucket& bucket : buckets_) total += weight_of(bucket) * (bucket.low + bucket.high) / 2;
  return empty() ? no_figure : total / static_cast<double>(count_);
}

double Histogram::percentile(double share) const {
  // The sum and the product can round to either side of a bucket's edge. Saved results keep their
  // figures only if each kind of histogram keeps its way.
  double rank = 0;
  for (const Bucket& bucket : buckets_) rank += share * weight_of(bucket);
  if (exact_) rank = share * static_cast<double>(count_);
  for (const Bucket& bucket : buckets_) {
    const double count = weight_of(bucket);
    if (count > 0 && rank <= count) return std::lerp(bucket.low, bucket.high, rank / count);
    rank -= count;
  }
  return no_figure;
}

}  // namespace usbeth
