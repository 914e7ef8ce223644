// The limit that usbfs sets on the buffers of all programs together.
#pragma once

#include <cstddef>
#include <functional>
#include <initializer_list>

#include "host/system_files.hpp"

namespace usbeth::usb {

inline constexpr std::string_view memory_limit_file =
    "/sys/module/usbcore/parameters/usbfs_memory_mb";

struct UrbPool {
  std::size_t count = 0;
  std::size_t size = 0;
};

// Throws Error, with the fix, if the limit is too low for these, or if `is_free` says that other
// programs have left too few bytes of it.
void check_memory_budget(std::initializer_list<UrbPool> pools,
                         const std::function<bool(std::size_t)>& is_free,
                         const host::SystemFiles& files = {});

}  // namespace usbeth::usb
