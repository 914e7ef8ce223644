// An open USB device, with a libusb context of its own. Private to this folder.
#pragma once

#include <libusb.h>

#include <functional>
#include <memory>
#include <string_view>
#include <vector>

#include "usb/discovery.hpp"
#include "usbeth/fd.hpp"
#include "usbeth/transport.hpp"

namespace usbeth::usb {

UsbStatus status_of_error(int libusb_error);
UsbStatus status_of_transfer(libusb_transfer_status status);

class Connection final : public ControlPipe {
 public:
  // Throws UsbError.
  explicit Connection(const Device& device);

  const UsbDeviceInfo& device() const override { return info_; }
  void read(ControlRequest request, MutableBytes data) override;
  void write(ControlRequest request, Bytes data) override;
  void pause(Duration time) override;

  // See Transport::while_waiting.
  void while_waiting(const std::function<void()>& work) { work_ = work; }

  libusb_context* context() const { return context_.get(); }
  libusb_device_handle* handle() const { return handle_.get(); }

  // Throws UsbError if `result`, from libusb, is an error.
  void check(int result, std::string_view action) const;

 private:
  // Returns the bytes that were read, or written.
  std::vector<std::uint8_t> control(std::uint8_t direction, ControlRequest request, Bytes data);
  [[noreturn]] void fail(UsbStatus status, std::string_view action, std::string_view reason) const;

  UsbDeviceInfo info_;
  Fd node_;
  std::function<void()> work_;
  std::unique_ptr<libusb_context, void (*)(libusb_context*)> context_{nullptr, libusb_exit};
  std::unique_ptr<libusb_device_handle, void (*)(libusb_device_handle*)> handle_{nullptr,
                                                                                 libusb_close};
};

}  // namespace usbeth::usb
