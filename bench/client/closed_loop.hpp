// Traffic that waits for an answer before it asks again.
#pragma once

#include <chrono>
#include <cstdint>
#include <mutex>

#include "base/histogram.hpp"
#include "client/peer.hpp"
#include "client/worker.hpp"

namespace usbeth::client {

struct Requests {
  enum class Kind {
    fetch,    // a memcached `get`, whose answer has the payload
    store,    // a memcached `set`, whose request has it
    connect,  // a fetch on a new connection, which the server closes
    echo,     // a ping, which needs no server
  };

  Kind kind = Kind::fetch;
  unsigned at_once = 1;
  unsigned payload_bytes = 0;
};

struct Answers {
  Histogram times_ns;      // from each request to the end of its answer
  std::uint64_t lost = 0;  // pings that were given up
};

// What the worker counts and the rig reads.
class AnswerLog {
 public:
  using Clock = std::chrono::steady_clock;

  void add(Clock::time_point asked);
  void add_lost();
  // Those since the last clear().
  Answers read() const;
  void clear();

 private:
  mutable std::mutex mutex_;
  Answers answers_;
};

// It asks for as long as it lives.
class ClosedLoop {
 public:
  // Throws Error if there is no such server.
  ClosedLoop(const Peer& peer, const Requests& requests, std::optional<unsigned> cpu);

  // Throws Error if the traffic has failed.
  Answers answers();
  void clear() { log_.clear(); }

 private:
  AnswerLog log_;
  Worker worker_;
};

// Gives memcached the value that fetches of that size get. Throws Error if it is no memcached.
void store_value(const Peer& peer, unsigned payload_bytes);

// The worker's two kinds of work.
void ask_memcached(const Peer& peer, const Requests& requests, AnswerLog& log,
                   const std::stop_token& stop);
void ask_by_ping(const Peer& peer, const Requests& requests, AnswerLog& log,
                 const std::stop_token& stop);

}  // namespace usbeth::client
