// Merges received TCP segments, so that the stack sees one packet where the wire had dozens.
//
// It follows the rules of Linux's GRO: equal headers, contiguous data, no segment longer than
// the first, and a short or pushed one ends the run.
// No payload is copied for that: a merged packet is new headers and a list of views into the
// frames. A frame that merges with no other is passed on unchanged, for the stack to verify; but
// see set_vouching(). So is one with a congestion mark, because Accurate ECN counts marked packets.
//
// A run of plain acknowledgements can be thinned to its last one; see acks.hpp.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <vector>

#include "net/acks.hpp"
#include "net/headers.hpp"
#include "net/virtio_header.hpp"
#include "usbeth/chip.hpp"

namespace usbeth::net {

// One write to the TAP.
struct Delivery {
  std::span<const Bytes> pieces;  // the first begins with the virtio header
  std::size_t frames = 0;
  std::size_t bytes = 0;
};

class Coalescer {
 public:
  static constexpr std::size_t capacity = 1024;  // frames between two calls of finish()
  static constexpr std::size_t max_pieces = 2 * capacity;

  Coalescer();

  void set_merging(bool on) { merging_ = on; }
  // Whether to spare the stack the checksum of a long datagram that the chip has verified.
  void set_vouching(bool on) { vouching_ = on; }
  void set_thinning(bool on) { thinning_ = on; }
  // How many acknowledgements were left out so far.
  std::uint64_t thinned() const { return thinned_; }
  std::size_t room() const { return capacity - frames_.size(); }
  // `verified`: the chip found the IP and the TCP or UDP checksums right.
  void add(Bytes frame, bool verified);
  // The same for each, but faster. Unless `trusted`, none counts as verified.
  void add(std::span<const RxFrame> frames, bool trusted);
  // The packets, each flow's in order. Valid until the next call, and while the frames are.
  std::span<const Delivery> finish();

 private:
  struct Frame {
    Bytes bytes;
    std::uint16_t next = 0;  // in the same run
    bool verified = false;
  };
  struct Run {
    Layout layout;
    std::uint16_t first = 0;
    std::uint16_t last = 0;
    std::uint16_t frames = 1;
    std::uint32_t length = 0;
    std::uint16_t id_step = 0;
    bool open = false;
    std::uint32_t flow = 0;
    // Of a plain ACK that may be replaced, the bytes that it newly acknowledges. Otherwise 0.
    std::uint32_t newly_acked = 0;
    std::uint16_t tunnel = 0;  // the bytes before that ACK's own frame, if VXLAN carries it
  };
  // Two tags, and IPv4 and TCP with every option.
  static constexpr std::size_t longest_headers = 22 + 60 + 60;
  static constexpr std::size_t longest_copy = 1536;

  bool can_merge(Bytes frame, const Layout& layout) const;
  void prepare_mask(const Layout& layout);
  bool continues(const Run& run, Bytes frame);
  bool try_merge(Run& run, Bytes frame, bool verified);
  bool try_replace(Run& run, Bytes frame, bool verified);
  bool join_flow(Run& run, Bytes frame, bool verified);
  bool try_join(Run& run, Bytes frame, bool verified);
  std::size_t extend(Run& run, std::span<const RxFrame> frames);
  MutableBytes start_packet(const VirtioHeader& virtio, Bytes start);
  Bytes write_head(const Run& run);
  bool can_vouch_for(const Run& run) const;
  Bytes copy_lone_frame(const Run& run);
  void deliver(const Run& run);

  bool merging_ = true;
  bool vouching_ = false;
  bool thinning_ = false;
  std::uint64_t thinned_ = 0;
  AckHistory acks_;
  std::vector<Frame> frames_;
  std::vector<Run> runs_;
  // The latest run of the flows with each hash, plus one.
  std::array<std::uint16_t, 256> latest_{};
  bool tunnelled_acks_ = false;  // may be among those
  // The run that the last frame went to. Frames come in bursts, so it is tried first, unparsed.
  Run* current_ = nullptr;
  // The header bits that must be equal within a run of this layout.
  Layout masked_;
  std::array<std::uint8_t, longest_headers> mask_{};
  // Virtio headers, each followed by a merged packet's headers or by a lone frame.
  std::unique_ptr<std::uint8_t[]> copies_;
  std::size_t copied_ = 0;
  std::vector<Bytes> pieces_;
  std::vector<Delivery> deliveries_;
};

}  // namespace usbeth::net
