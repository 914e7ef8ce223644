find_package(benchmark REQUIRED)
usbeth_program(usbeth-micro usbeth::datapath usbeth::netlink usbeth::packets
               benchmark::benchmark_main)
