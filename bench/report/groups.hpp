#pragma once

#include <map>
#include <utility>
#include <vector>

namespace usbeth::report {

// A map that keeps its keys in the order of their first use, which is the order of the run.
template <typename Key, typename Value>
class Groups {
 public:
  Value& operator[](const Key& key) {
    const auto [place, fresh] = places_.emplace(key, entries_.size());
    if (fresh) entries_.emplace_back(key, Value());
    return entries_[place->second].second;
  }
  auto begin() const { return entries_.begin(); }
  auto end() const { return entries_.end(); }
  std::vector<Key> keys() const {
    std::vector<Key> all;
    all.reserve(entries_.size());
    for (const auto& [key, value] : entries_) all.push_back(key);
    return all;
  }

 private:
  std::map<Key, std::size_t> places_;
  std::vector<std::pair<Key, Value>> entries_;
};

}  // namespace usbeth::report
