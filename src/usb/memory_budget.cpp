#include "usb/memory_budget.hpp"

#include <fmt/core.h>
#include <unistd.h>

#include "usbeth/bytes.hpp"
#include "usbeth/error.hpp"

namespace usbeth::usb {

void check_memory_budget(std::initializer_list<UrbPool> pools,
                         const std::function<bool(std::size_t)>& is_free,
                         const host::SystemFiles& files) {
  constexpr std::size_t mebibyte = 1 << 20;
  constexpr std::size_t bookkeeping = 1024;  // the kernel's own structures for a URB count too
  constexpr std::size_t reserve = 32768;     // control transfers, link reports, the memory timing
  const auto page = static_cast<std::size_t>(::sysconf(_SC_PAGESIZE));

  std::size_t bytes = reserve;
  for (const auto& [count, size] : pools) bytes += count * (round_up(size, page) + bookkeeping);
  const std::size_t needed = round_up(bytes, mebibyte) / mebibyte;
  const std::uint64_t limit = files.read_number(memory_limit_file).value_or(0);  // 0 is no limit
  if (limit == 0 || (needed <= limit && is_free(bytes))) return;
  throw Error(
      fmt::format("the URBs need {} MiB and usbfs allows {}{}; lower --rx-urbs or --rx-urb-size, "
                  "or run: echo {} | sudo tee {}",
                  needed, limit, needed <= limit ? ", of which other programs hold too much" : "",
                  needed + limit, memory_limit_file));
}

}  // namespace usbeth::usb
