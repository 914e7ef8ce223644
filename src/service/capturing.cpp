#include "service/capturing.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/stat.h>
#include <unistd.h>

#include <mutex>

#include "base/posix.hpp"
#include "control/address.hpp"
#include "control/server.hpp"
#include "host/fields.hpp"
#include "host/threads.hpp"
#include "service/lockout_guard.hpp"
#include "service/startup.hpp"
#include "service/status.hpp"
#include "usbeth/log.hpp"

namespace usbeth::service {
namespace {

using namespace std::chrono_literals;

// A new one holds other people's traffic, so it is only for the user who asked, also through sudo.
Fd open_file(const std::string& path) {
  constexpr int flags = O_WRONLY | O_CREAT | O_CLOEXEC;
  Fd file(::open(path.c_str(), flags | O_EXCL, 0600));
  if (!file) return Fd(::open(path.c_str(), flags, 0600));
  const auto user = host::number_in<uid_t>(environment_variable("SUDO_UID"));
  const auto group = host::number_in<gid_t>(environment_variable("SUDO_GID"));
  // Some file systems keep no owners.
  if (user && group && ::fchown(file.get(), *user, *group) != 0) {
    log::debug("cannot give the capture file to the user who ran sudo");
  }
  return file;
}

// An earlier capture is left alone until this one is sure to start. A named pipe waits here for
// its reader, while signals still end the program.
Fd open_output(const std::string& path) {
  if (path == "-" && ::isatty(STDOUT_FILENO) != 0) {
    throw UsageError("a capture is not for a terminal; pipe it, or give --output FILE");
  }
  Fd output(path == "-" ? Fd(::fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, 0)) : open_file(path));
  if (!output) throw_errno(fmt::format("cannot write {}", printable(path)));
  return output;
}

// Anywhere, but off the core to which the packet work is tied.
std::vector<unsigned> cores_for_writer(std::vector<unsigned> allowed) {
  const std::vector<unsigned> packets = host::cores_of(0);
  if (packets.size() == 1 && allowed.size() > 1) std::erase(allowed, packets.front());
  return allowed;
}

// What is left to do once the adapter is back with the kernel.
struct Remainder {
  std::unique_ptr<capture::Recorder> recorder;
  capture::AdapterLosses losses;
};

// The recorder comes after the engine, so that a chip that does not start costs no file. It is the
// engine's, and the control thread sees only copies of its totals.
class Capture : public Port {
 public:
  Capture(EventLoop& loop, DrivenAdapter& adapter, const Config& config,
          const CaptureRequest& request, Fd output, capture::Filter filter, Remainder& rest)
      : loop_(loop),
        rest_(rest),
        adapter_(adapter),
        request_(request),
        runner_(loop, adapter.source(), adapter.family(), *this, config.engine,
                {.link_changed = [this](const LinkState& link) { follow(link); }}),
        start_(runner_.snapshot()),
        ticker_(loop.timer([this] { tick(); })),
        deadline_(loop.timer([&loop] { loop.stop(); })),
        lockout_guard_(loop, adapter.takeover(), runner_),
        name_(std::string(control::capture_prefix) +
              (config.emulation ? config.emulation->wire : start_.device.port)),
        server_(loop, name_,
                [this](std::string_view asked, bool trusted) { return answer(asked, trusted); }) {
    if (mtu() > start_.traits.max_mtu) {
      throw UsageError(fmt::format("--mtu {} does not suit the {}; give at most {}", mtu(),
                                   adapter.identity().name, start_.traits.max_mtu));
    }
    struct stat file{};
    if (request.output != "-" && ::fstat(output.get(), &file) == 0 && S_ISREG(file.st_mode) &&
        ::ftruncate(output.get(), 0) != 0) {
      throw_errno(fmt::format("cannot empty {}", printable(request.output)));
    }
    recorder_ =
        std::make_unique<capture::Recorder>(std::move(output), std::move(filter), request.options);
    const MacSettings settings{config.mac.value_or(station_address(adapter, start_)), mtu(),
                               request.promiscuous};
    runner_.to_engine([settings](engine::Engine& engine) { engine.configure(settings); });
    log::info(fmt::format("capturing on the {}", describe(adapter, start_)));
    ticker_->start(tick_period);
  }

  ~Capture() override {
    rest_.losses = losses(runner_.snapshot());
    rest_.recorder = std::move(recorder_);
    rest_.recorder->publish();
  }

  void run() {
    runner_.run([this] { loop_.run(); });
    runner_.to_engine([](engine::Engine& engine) { engine.refresh_chip_counters(); });
  }

  void write(std::span<const RxFrame> frames) override {
    if (!recorder_ || recorder_->complete()) return;
    recorder_->write(frames);
    if (recorder_->complete()) runner_.to_control([this] { loop_.stop(); });
  }

 private:
  static constexpr Duration tick_period = 100ms;

  void follow(const LinkState& link) {
    if (link.up && request_.time && !std::exchange(timing_, true)) deadline_->start(*request_.time);
  }

  unsigned mtu() const { return request_.mtu.value_or(start_.traits.max_mtu); }

  capture::AdapterLosses losses(const engine::Snapshot& engine) const {
    const engine::Counters& counters = engine.counters;
    const auto& chip = counters.chip;
    return {.bad_frames = counters.rx.bad_frame,
            .chip_drops = chip ? std::optional(chip->rx_missed) : std::nullopt,
            .rejected = chip ? std::optional(chip->rx_errors) : std::nullopt,
            .gaps = counters.link_losses + counters.recoveries + counters.receiver_restarts +
                    counters.rx.malformed_urbs,
            .longest_frame = mtu() + net::ethernet_header + net::vlan_tag};
  }

  // The totals come along, as the engine takes its commands in order.
  std::pair<engine::Snapshot, capture::Totals> snapshot() {
    runner_.to_engine([this](engine::Engine&) {
      const capture::Totals totals = recorder_->totals({});
      const std::scoped_lock lock(mutex_);
      totals_ = totals;
    });
    engine::Snapshot engine = runner_.snapshot();
    const std::scoped_lock lock(mutex_);
    totals_.adapter = losses(engine);
    return {std::move(engine), totals_};
  }

  std::string answer(std::string_view asked, bool trusted) {
    handle_request(asked, trusted, adapter_, runner_);
    const auto [engine, totals] = snapshot();
    return status_json(name_, adapter_, engine, {.tap = {.io_uring = false}, .capture = totals},
                       start_.time);
  }

  void tick() {
    ticker_->start(tick_period);
    runner_.to_engine([this](engine::Engine&) {
      recorder_->publish();
      if (recorder_->output_error() != 0) runner_.to_control([this] { loop_.stop(); });
    });
    const std::chrono::duration<double> passed = loop_.now() - reported_at_;
    if (passed < 1s || !request_.progress) return;
    const capture::Totals totals = snapshot().second;
    request_.progress(totals, static_cast<double>(totals.received - reported_) / passed.count());
    reported_ = totals.received;
    reported_at_ = loop_.now();
  }

  EventLoop& loop_;
  Remainder& rest_;
  DrivenAdapter& adapter_;
  const CaptureRequest& request_;
  std::unique_ptr<capture::Recorder> recorder_;
  engine::Runner runner_;
  engine::Snapshot start_;
  std::unique_ptr<EventLoop::Timer> ticker_;
  std::unique_ptr<EventLoop::Timer> deadline_;
  LockoutGuard lockout_guard_;
  std::string name_;
  control::Server server_;
  bool timing_ = false;
  std::mutex mutex_;
  capture::Totals totals_;
  std::uint64_t reported_ = 0;
  TimePoint reported_at_ = loop_.now();
};

}  // namespace

CaptureResult run_capture(Config config, CaptureRequest request) {
  capture::Filter filter(request.filter);
  Fd output = open_output(request.output);
  const std::vector<unsigned> allowed = host::cores_of(0);
  config.engine.arp_probes = false;
  MainLoop main;
  Remainder rest;
  std::exception_ptr failure;
  try {
    with_adapter(main, config, [&](DrivenAdapter& adapter) {
      request.options.writer_cpus = cores_for_writer(allowed);
      Capture capture(main.loop(), adapter, config, request, std::move(output), std::move(filter),
                      rest);
      capture.run();
    });
  } catch (const Error&) {
    if (!rest.recorder) throw;
    failure = std::current_exception();
  }
  bool told = false;
  const capture::Totals totals = rest.recorder->finish(rest.losses, [&] {
    if (!std::exchange(told, true)) log::info("writing the rest; Ctrl-C drops it");
    return main.pause(10ms);
  });
  return {totals, rest.recorder->output_error(), failure};
}

}  // namespace usbeth::service
