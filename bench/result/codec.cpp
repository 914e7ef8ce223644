// A result to and from JSON, member by member as they are listed below.
//
// Empty members are left out and unknown keys are ignored, so members can be added without a new
// format version. A plain number must be present, or a damaged file would show a 0: any number
// added later must therefore be a std::optional.
#include <fmt/core.h>

#include <array>
#include <limits>
#include <nlohmann/json.hpp>

#include "base/members.hpp"
#include "result/conclusion.hpp"
#include "result/documents.hpp"
#include "result/file.hpp"
#include "usbeth/error.hpp"

namespace usbeth::result {
namespace {

// In the order of the file.
USBETH_FIELDS(Core, cpu, type, max_mhz, governor)
USBETH_FIELDS(Machine, model, architecture, kernel, iperf3_version, cores, details)
USBETH_FIELDS(AdapterSetup, name, chip, chip_version, product, usb_id, usb_port, usb_mbit,
              link_mbit, mtu, kernel_driver, firmware, controller, controller_irqs,
              pcie_max_payload, other_devices, server, server_iperf3_version, details)
USBETH_FIELDS(DriverSetup, adapter, driver, firmware, offloads, details)
USBETH_FIELDS(Workload, name, protocol, ipv6, streams, payload_bytes, seconds, warm_up_seconds,
              parameters, zero_copy)
USBETH_FIELDS(SweepPoint, parameter, value)
USBETH_FIELDS(Interval, start, seconds, bytes)
USBETH_FIELDS(Flow, bytes, seconds, packets, stream_bits_per_second, intervals,
              intervals_from_sender, retransmits, target_bits_per_second, offered_bytes,
              offered_packets, lost_packets, jitter_ms)
USBETH_FIELDS(RoundTrips, samples_ms, sent, times_ns)
USBETH_FIELDS(Requests, answered, seconds)
USBETH_FIELDS(CpuTime, cpu, busy_seconds, total_seconds, controller_interrupts, instructions,
              irq_seconds, softirq_seconds, system_seconds, user_seconds, processes)
USBETH_FIELDS(Traffic, packets, bytes, frames, urbs, pause_frames)
USBETH_FIELDS(Window, seconds, cpus, tx, rx, urbs, urb_source, drops, recoveries)
USBETH_FIELDS(HealthSample, at, cpu_mhz, celsius, throttled, under_voltage)
USBETH_FIELDS(Histogram::Bucket, low, high, count)
USBETH_FIELDS(EndpointTrace, urbs, bytes, frames, errors, size_bytes, completion_us)
USBETH_FIELDS(CoreSteps, cpu, interrupts, completions, packets, processed)
USBETH_FIELDS(Track, cpu, kind, name, starts_ns, durations_ns)
USBETH_FIELDS(Timeline, length_ns, cpus, tracks)
USBETH_FIELDS(InterruptTrace, count, lost_events, threaded, interrupts_without_urb,
              completions_without_interrupt, urbs_without_packet, cpus, duration_ns,
              urbs_per_interrupt, to_completion_ns, completion_to_stack_ns, to_stack_ns, timeline)
USBETH_FIELDS(UrbTrace, source, seconds, lost_events, tx, rx, interrupts)
USBETH_FIELDS(Neighbour, command, traffic_alone, alone, beside, interrupts_alone)
USBETH_FIELDS(Run, adapter, driver, workload, sweep, repeat, status, reason, tx, rx, round_trips,
              requests, window, health, placement, trace, neighbour, driver_options, cookie)
USBETH_FIELDS(Loss, test, against, ratio, one_run)
USBETH_FIELDS(Caveats, ties, inconclusive, losses)
USBETH_FIELDS(Conclusion, verdict, driver, settings, metric, value, current_value, cut_short,
              replaces_usbeth, early, takeover_flags, others_tried, missing_drivers, caveats,
              requests_compared)
USBETH_FIELDS(Result, usbeth_version, label, started, command, complete, emulated,
              instructions_counted, board, machine, adapters, drivers, runs, conclusion, advice)

using Written = nlohmann::ordered_json;

constexpr std::array<std::string_view, 4> status_names{"ok", "failed", "skipped", "interrupted"};

template <typename T>
concept Optional = requires(T value) { value.has_value(); };
template <typename T>
concept Map = requires { typename T::mapped_type; };
template <typename T>
concept List = std::same_as<T, std::vector<typename T::value_type>>;
template <typename T>
concept Required = std::is_enum_v<T> || (std::is_arithmetic_v<T> && !std::same_as<T, bool>);

template <typename T>
bool is_absent(const T& value) {
  if constexpr (Optional<T>) {
    return !value;
  } else if constexpr (requires { value.empty(); }) {
    return value.empty();
  } else {
    return false;
  }
}

template <typename T>
Written encode(const T& value) {
  if constexpr (std::same_as<T, Status>) {
    return std::string(status_name(value));
  } else if constexpr (std::is_arithmetic_v<T> || std::same_as<T, std::string>) {
    return value;
  } else if constexpr (Optional<T>) {
    return encode(*value);
  } else if constexpr (std::same_as<T, Histogram>) {
    return encode(value.buckets());
  } else if constexpr (List<T>) {
    Written array = Written::array();
    for (const auto& element : value) array.push_back(encode(element));
    return array;
  } else {
    Written object = Written::object();
    const auto add = [&](const std::string& key, const auto& field) {
      if (Map<T> || !is_absent(field)) object[key] = encode(field);
    };
    if constexpr (Map<T>) {
      for (const auto& [key, field] : value) add(key, field);
    } else {
      fields(value, add);
    }
    return object;
  }
}

// The path from the top of the file to a value, for messages.
struct Place {
  const Place* parent = nullptr;
  std::string_view key;
  std::size_t index = 0;

  std::string path() const {
    if (parent == nullptr) return "";
    return key.empty() ? fmt::format("{}[{}]", parent->path(), index)
                       : fmt::format("{}.{:.80}", parent->path(), key);
  }

  void expect(bool holds, std::string_view what) const {
    if (!holds) throw Error(fmt::format("the result is damaged: {} should be {}", path(), what));
  }
};

template <typename T>
void decode(const Json& json, T& value, const Place& place) {
  if constexpr (std::same_as<T, Status>) {
    const auto* found =
        std::ranges::find(status_names, json.is_string() ? json.get<std::string>() : "");
    place.expect(found != status_names.end(), "ok, failed, skipped or interrupted");
    value = static_cast<Status>(found - status_names.begin());
  } else if constexpr (std::same_as<T, bool>) {
    place.expect(json.is_boolean(), "true or false");
    value = json.get<bool>();
  } else if constexpr (std::floating_point<T>) {
    // JSON has no NaN, so one is written as null.
    place.expect(json.is_number() || json.is_null(), "a number");
    value = json.is_null() ? std::numeric_limits<T>::quiet_NaN() : json.get<T>();
  } else if constexpr (std::integral<T>) {
    // Tools that rewrite JSON may spell a large whole number as 1.5e9.
    const long double number = json.is_number() ? json.get<long double>() : -0.5L;
    place.expect(number >= std::numeric_limits<T>::min() &&
                     number <= std::numeric_limits<T>::max() && number == std::floor(number),
                 std::is_signed_v<T> ? "a whole number" : "a count");
    value = static_cast<T>(number);
  } else if constexpr (std::same_as<T, std::string>) {
    place.expect(json.is_string(), "text");
    value = json.get<std::string>();
  } else if constexpr (Optional<T>) {
    decode(json, value.emplace(), place);
  } else if constexpr (std::same_as<T, Histogram>) {
    std::vector<Histogram::Bucket> buckets;
    decode(json, buckets, place);
    value = Histogram(std::move(buckets));
  } else if constexpr (List<T>) {
    place.expect(json.is_array(), "a list");
    for (std::size_t i = 0; i < json.size(); ++i)
      decode(json[i], value.emplace_back(), {&place, {}, i});
  } else if constexpr (Map<T>) {
    place.expect(json.is_object(), "an object");
    for (const auto& [key, field] : json.get_ref<const Json::object_t&>())
      decode(field, value[key], {&place, key});
  } else {
    place.expect(json.is_object(), "an object");
    fields(value, [&]<typename Field>(std::string_view key, Field& field) {
      const Place inner{&place, key};
      const auto found = json.find(key);
      if (found == json.end()) {
        inner.expect(!Required<Field>, "present");
      } else if (Required<Field> || !found->is_null()) {
        decode(*found, field, inner);
      }
    });
  }
}

std::string one_line(const Written& json) {
  return json.dump(-1, ' ', false, Written::error_handler_t::replace);
}

}  // namespace

std::string_view status_name(Status status) {
  return status_names.at(static_cast<std::size_t>(status));
}

// One line for each run: small, and still fit for grep and diff.
std::string to_text(const Result& result) {
  std::string text =
      fmt::format("{{\n\"format\": \"{}\",\n\"format_version\": {}", format_name, format_version);
  const Written object = encode(result);
  for (const auto& [key, value] : object.items()) {
    text += fmt::format(",\n\"{}\": ", key);
    if (!value.is_array() || !value.front().is_object()) {
      text += one_line(value);
      continue;
    }
    for (const Written& element : value)
      text += (&element == &value.front() ? "[\n" : ",\n") + one_line(element);
    text += "\n]";
  }
  return text + "\n}\n";
}

Result decode_result(const Json& object) {
  const Place top;
  unsigned version = 0;
  decode(object.value("format_version", Json()), version, {&top, "format_version"});
  if (version > format_version) {
    throw Error(fmt::format(
        "this result has format version {}, and this usbeth reads up to {}; use a newer usbeth",
        version, format_version));
  }
  Result result;
  decode(object, result, top);
  if (!result.conclusion) result.conclusion = conclusion_in(result.advice);
  return result;
}

}  // namespace usbeth::result
