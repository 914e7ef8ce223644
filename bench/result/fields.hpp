// The members of each type that are saved, in the order of the file. Only for codec.cpp.
#pragma once

#include "base/members.hpp"
#include "result/result.hpp"

namespace usbeth::result {

USBETH_FIELDS(Core, cpu, type, max_mhz, governor)
USBETH_FIELDS(Machine, model, architecture, kernel, iperf3_version, cores, details)
USBETH_FIELDS(AdapterSetup, name, chip, chip_version, product, usb_id, usb_port, usb_mbit,
              link_mbit, mtu, kernel_driver, firmware, controller, controller_irqs,
              pcie_max_payload, other_devices, server, server_iperf3_version, details)
USBETH_FIELDS(DriverSetup, adapter, driver, firmware, offloads, details)
USBETH_FIELDS(Workload, name, protocol, ipv6, streams, payload_bytes, seconds, warm_up_seconds,
              parameters)
USBETH_FIELDS(SweepPoint, parameter, value)
USBETH_FIELDS(Interval, start, seconds, bytes)
USBETH_FIELDS(Flow, bytes, seconds, packets, stream_bits_per_second, intervals,
              intervals_from_sender, retransmits, target_bits_per_second, offered_bytes,
              offered_packets, lost_packets, jitter_ms)
USBETH_FIELDS(RoundTrips, samples_ms, sent)
USBETH_FIELDS(CpuTime, cpu, busy_seconds, total_seconds, controller_interrupts, instructions)
USBETH_FIELDS(Traffic, packets, bytes, frames, urbs, pause_frames)
USBETH_FIELDS(Window, seconds, cpus, tx, rx, urbs, urb_source, drops, recoveries)
USBETH_FIELDS(HealthSample, at, cpu_mhz, celsius, throttled, under_voltage)
USBETH_FIELDS(Bucket, low, high, count)
USBETH_FIELDS(EndpointTrace, urbs, bytes, frames, errors, size_bytes, completion_us)
USBETH_FIELDS(UrbTrace, source, seconds, lost_events, tx, rx)
USBETH_FIELDS(Run, adapter, driver, workload, sweep, repeat, status, reason, tx, rx, round_trips,
              window, health, placement, trace)
USBETH_FIELDS(Result, usbeth_version, label, started, command, complete, emulated,
              instructions_counted, board, machine, adapters, drivers, runs)

}  // namespace usbeth::result
