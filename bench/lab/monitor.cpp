#include "lab/monitor.hpp"

namespace usbeth::lab {

Monitor::Monitor(EventLoop& loop, Fd socket)
    : qemu_(loop, std::move(socket), [this] { read_answers(); }) {
  readers_.emplace_back([](const std::string& /*greeting*/) {});
}

void Monitor::ask(std::string_view command, Reader reader) {
  readers_.push_back(std::move(reader));
  const std::string line = std::string(command) + '\n';
  qemu_.queue({reinterpret_cast<const std::uint8_t*>(line.data()), line.size()});
  qemu_.flush();
}

void Monitor::poll() {
  while (!readers_.empty() && qemu_.poll()) continue;
}

// An answer is the command's echo on one line, its output, and a prompt.
void Monitor::read_answers() {
  constexpr std::string_view prompt = "(qemu) ";
  while (!readers_.empty()) {
    const std::string_view input = qemu_.text();
    const std::size_t start = input.find('\n');
    const std::size_t end = input.find(prompt, start);
    if (end == std::string_view::npos) return;
    const std::string output(input.substr(start + 1, end - start - 1));
    qemu_.consume(end + prompt.size());
    const Reader reader = std::move(readers_.front());
    readers_.pop_front();
    reader(output);
  }
}

}  // namespace usbeth::lab
