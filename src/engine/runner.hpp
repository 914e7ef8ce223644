// An engine on its own thread, beside a control thread that does everything which can wait.
//
// Commands reach the engine through one mailbox, and events and snapshots
// come back. The engine gets the calling thread, so that `taskset -p` and `chrt -p` on the process
// act on the packet work.
#pragma once

#include <condition_variable>
#include <cstdint>
#include <functional>
#include <memory>
#include <mutex>

#include "base/mailbox.hpp"
#include "engine/engine.hpp"

namespace usbeth::engine {

// Except for to_control(), every call is for the control thread. Outside run(), that is the
// owner's.
class Runner {
 public:
  // Starts the chip, or throws. `events` are called on the control loop.
  Runner(EventLoop& control_loop, AdapterSource& source, const ChipFamily& family, Port& port,
         const Options& options, Events events,
         std::unique_ptr<EventLoop> engine_loop = make_packet_loop());

  // Calls `control` on a new thread, and moves frames on this one until that returns. An exception
  // that ends the engine comes out of the control loop's run(), and then out of this call.
  void run(const std::function<void()>& control);

  // Does not wait. Outside run(), it calls the command at once. The port is the engine's too.
  void to_engine(std::function<void(Engine&)> command);
  void to_control(std::function<void()> task) { control_mailbox_.post(std::move(task)); }

  // After all earlier commands. If the engine does not answer within 1 s, the previous snapshot.
  Snapshot snapshot();

 private:
  Events relayed_events();

  Events events_;
  std::unique_ptr<EventLoop> loop_;
  Mailbox engine_mailbox_{*loop_};
  Mailbox control_mailbox_;
  Engine engine_;
  bool running_ = false;

  std::mutex mutex_;
  std::condition_variable published_;
  Snapshot snapshot_;
  bool snapshot_wanted_ = false;
};

}  // namespace usbeth::engine
