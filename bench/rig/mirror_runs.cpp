// Small frames for another address, as from a switch's mirror port: counted, or captured.
#include <fmt/core.h>
#include <net/if.h>
#include <sys/socket.h>

#include "control/address.hpp"
#include "host/fields.hpp"
#include "host/own_program.hpp"
#include "rig/clients.hpp"
#include "rig/far_programs.hpp"
#include "rig/path.hpp"
#include "rig/text.hpp"

namespace usbeth::rig {
namespace {

constexpr result::Count mirrored_bytes = 60;
// More than the chatter of an idle network.
constexpr result::Count least_frames = 50;

std::string far_interface_of(const Trial& trial) {
  if (trial.far == nullptr) return "INTERFACE";
  std::string name = interface_toward(address_of(trial.subject.ip_interface(), AF_INET), trial.far);
  if (name.empty())
    throw Skipped("the far end's `ip route get` names no interface toward this one");
  return name;
}

// Returns how many frames arrived in the whole run.
double receive_mirrored(const Trial& trial, result::Run& run, const std::string& far_interface,
                        const FarPrograms::Counter& frames) {
  const Load& load = trial.step.load;
  const host::CommandPrefix* far = trial.far;
  const auto pauses = [&] {
    return read_pause_frames_received(
        far != nullptr ? output_if_any(far->command({"ethtool", "-S", far_interface})) : "");
  };
  const auto pauses_before = pauses();
  const result::Count before = frames();
  const result::Count least = std::min<result::Count>(least_frames, *load.pps);
  const auto seconds = static_cast<unsigned>(load.warm_up + load.seconds) + 1;
  FarPrograms sender(trial, {trafgen_command(far_interface, *load.pps, seconds)});
  sender.await_traffic(frames, before, least);
  // trafgen sends each second's frames in one burst, so the window's ends fall between two.
  pause(load.warm_up + 0.5);
  measure_window(trial, run, load.seconds);
  sender.await_end(frames, least);
  const auto arrived = static_cast<double>(frames() - before);

  result::Window& window = run.window.value();
  const result::Count delivered = window.rx.packets.value_or(window.rx.frames.value_or(0));
  run.rx = {.bytes = delivered * mirrored_bytes, .seconds = window.seconds, .packets = delivered};
  if (far == nullptr) return arrived;
  const Child& trafgen = sender.children.front();
  const auto offered = read_trafgen(trafgen.output());
  if (!offered) throw Error("at the far end, trafgen failed: " + trafgen.last_error());
  // It tells only its total, so the window gets the share that was lost over the whole run.
  run.rx->offered_packets =
      scaled(delivered, std::max(1.0, static_cast<double>(*offered) / arrived));
  run.rx->offered_bytes = *run.rx->offered_packets * mirrored_bytes;
  const auto pauses_after = pauses();
  if (!window.tx.pause_frames && pauses_before && pauses_after >= pauses_before) {
    window.tx.pause_frames = *pauses_after - *pauses_before;
  }
  return arrived;
}

double receive_at_interface(const Trial& trial, result::Run& run) {
  return receive_mirrored(trial, run, far_interface_of(trial),
                          [&] { return interface_counter(trial.subject.interface, "rx_packets"); });
}

void await_capture(Child& program, const char* name, const std::function<bool()>& ready) {
  const auto settled = [&] { return !program.running() || ready(); };
  if (!wait_until(carrier_seconds, settled, 0.05) || !program.running()) {
    throw Error(fmt::format("{} did not start: {}", name, program.last_error()));
  }
}

// These two return the share of the frames that arrived which the program wrote.
double share_written(std::optional<result::Count> written, double arrived, const Child& program) {
  if (!written) throw Error("the capture told no totals: " + program.last_error());
  return std::min(1.0, static_cast<double>(*written) / arrived);
}

double capture_with_tcpdump(const Trial& trial, result::Run& run) {
  // With as large a buffer as usbeth's.
  Child tcpdump({"tcpdump", "-n", "-Z", "root", "-B", "12288", "-w", "/dev/null", "-i",
                 trial.subject.interface});
  await_capture(tcpdump, "tcpdump",
                [&] { return tcpdump.errors().find("listening on") != std::string::npos; });
  const double arrived = receive_at_interface(trial, run);
  pause(1.1);  // the kernel passes a block that is not full on after a second
  tcpdump.stop(SIGINT);
  return share_written(host::number_in(word_near(tcpdump.errors(), "captured", -2)), arrived,
                       tcpdump);
}

double capture_with_usbeth(Trial trial, result::Run& run) {
  const std::string far_interface = far_interface_of(trial);
  const std::string& port = trial.subject.usb_port;
  const std::string name = std::string(control::capture_prefix) + port;
  Argv command{host::own_program(), "capture", "--quiet", "--port", port, "-w", "/dev/null"};
  append(command, trial.options.consent_flags());
  append(command, trial.step.usbeth_options);
  trial.journal.record(undo::ChildDriver{port, name});
  Child usbeth(command, std::nullopt, hand_back_seconds);
  await_capture(usbeth, "usbeth capture",
                [&] { return observe::ask_driver(name).texts["link.up"] == "true"; });
  observe::Meter meter(name);
  trial.meter = &meter;
  const double arrived = receive_mirrored(trial, run, far_interface, [&] {
    if (!usbeth.running()) throw Error("usbeth capture ended: " + usbeth.last_error());
    return observe::ask_driver(name).numbers["rx.frames"];
  });
  usbeth.stop();
  return share_written(host::number_in(word_near(usbeth.output(), "written,", -2)), arrived,
                       usbeth);
}

}  // namespace

void run_mirror(const Trial& trial, result::Run& run) {
  require(tune::set(trial.journal, undo::LinkFlag{trial.subject.interface, IFF_PROMISC, true}));
  receive_at_interface(trial, run);
}

void run_capture(const Trial& trial, result::Run& run) {
  const double share =
      trial.step.driver.usbeth ? capture_with_usbeth(trial, run) : capture_with_tcpdump(trial, run);
  result::Flow& flow = run.rx.value();
  flow.packets = scaled(flow.packets.value_or(0), share);
  flow.bytes = *flow.packets * mirrored_bytes;
}

}  // namespace usbeth::rig
