// A network namespace from which a run's clients reach the server by a longer way.
//
// It has no name, so it ends with its last user, and its interfaces with it, even if bench is
// killed.
#pragma once

#include <string>

#include "rig/subject.hpp"
#include "rig/workloads.hpp"
#include "undo/journal.hpp"
#include "usbeth/fd.hpp"

namespace usbeth::rig {

class Container {
 public:
  // What it changes outside lasts as long as the journal. Throws Error or Skipped.
  Container(Via via, const Subject& subject, undo::Journal& journal);
  ~Container();
  Container(const Container&) = delete;
  Container& operator=(const Container&) = delete;

  // The server's address, and the interface toward it, as seen from inside.
  const std::string& server() const { return server_; }
  static constexpr const char* interface = "usbeth-in";
  // Where a bridged container's packets enter this machine's own namespace.
  static constexpr const char* outer_interface = "usbeth-out";

  // While it lives, this thread is in the container, if there is one, and so are new children.
  class Inside {
   public:
    explicit Inside(const Container* container);
    ~Inside();
    Inside(const Inside&) = delete;
    Inside& operator=(const Inside&) = delete;

   private:
    Fd home_;
  };

 private:
  void add_tunnel(const Subject& subject);
  void add_bridge(const Subject& subject, undo::Journal& journal);
  std::string path() const;

  Fd namespace_;
  std::string server_;
  std::string link_;  // inside: the one that has a part outside
};

inline constexpr unsigned tunnel_port = 5204;
// What to run at the far end, as root, for its end of the tunnel.
std::string far_tunnel_commands();

}  // namespace usbeth::rig
