find_package(benchmark REQUIRED)
usbeth_program(usbeth-micro usbeth::engine usbeth::tap usbeth::netlink usbeth::packets
               benchmark::benchmark_main)
