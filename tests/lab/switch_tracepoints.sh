#!/bin/sh
# On the board, with two adapters: the kernel patches its own code while all its cores run that code,
# first with the cores taking turns and then side by side.
set -eu
events=/sys/kernel/tracing/events

received() { cat "/sys/class/net/$1/statistics/rx_bytes"; }

iperf3 -c 198.18.0.2 -R -P 4 -t 600 >/dev/null 2>&1 &
first=$!
iperf3 -c 198.19.0.2 -P 4 -t 600 >/dev/null 2>&1 &
second=$!
for interface in eth0 eth1; do echo e >/sys/class/net/$interface/queues/rx-0/rps_cpus; done
sleep 0.2

for speed in fixed full full full; do
  lab-board $speed
  before=$(received eth0)
  for state in 1 0; do
    for event in xhci-hcd/xhci_urb_giveback xhci-hcd/xhci_urb_enqueue irq/irq_handler_entry \
      irq/softirq_entry net/netif_receive_skb net/net_dev_xmit sched/sched_switch; do
      echo $state >"$events/$event/enable"
    done
  done
  [ "$(received eth0)" -gt "$before" ] || { echo "the load has stopped" >&2 && exit 1; }
done
grep -q -m 1 xhci_urb_giveback /sys/kernel/tracing/trace
kill $first $second
wait
sleep 1 # for the servers to listen again
