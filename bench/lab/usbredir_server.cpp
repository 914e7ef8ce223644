#include "lab/usbredir_server.hpp"

#include <usbredirparser.h>

#include <algorithm>
#include <deque>
#include <exception>
#include <iterator>
#include <map>
#include <optional>
#include <unordered_map>
#include <vector>

#include "lab/connection.hpp"
#include "usbeth/error.hpp"
#include "usbeth/log.hpp"

namespace usbeth::lab {
namespace {

// QEMU's ids are addresses in the guest's memory, so this bit is free to mark our own polls.
constexpr std::uint64_t poll_id = std::uint64_t{1} << 63;
constexpr auto gate_retry = std::chrono::milliseconds(1);
// Asking whether QEMU has read its answers costs a system call.
constexpr unsigned delivery_batch = 16;

constexpr bool is_in(std::uint8_t endpoint) { return (endpoint & 0x80) != 0; }
constexpr std::size_t slot_of(std::uint8_t endpoint) {
  return (is_in(endpoint) ? 16U : 0U) + (endpoint & 0x0fU);
}

std::uint8_t redir_status(UsbStatus status) {
  switch (status) {
    case UsbStatus::ok:
      return usb_redir_success;
    case UsbStatus::cancelled:
      return usb_redir_cancelled;
    case UsbStatus::timeout:
      return usb_redir_timeout;
    case UsbStatus::stall:
      return usb_redir_stall;
    case UsbStatus::babble:
      return usb_redir_babble;
    default:
      return usb_redir_ioerror;
  }
}

// The parser only copies from it, but takes no pointers to const.
std::uint8_t* unconst(Bytes data) {
  return data.empty() ? nullptr : const_cast<std::uint8_t*>(data.data());
}

}  // namespace

class UsbredirServer::Session {
 public:
  Session(EventLoop& loop, Fd socket, emu::FarEnd& far_end, CompletionGate& gate, Settings settings)
      : loop_(loop),
        now_(std::move(settings.now)),
        far_end_(far_end),
        gate_(gate),
        report_repeat_(settings.report_repeat),
        device_(settings.adapter, far_end,
                {.completed = [this](const emu::Completion& done) { completed(done); },
                 .wrote = std::move(settings.wrote)},
                now_()),
        qemu_(loop, std::move(socket), [this] { parse(); }),
        timer_(loop.timer([this] {
          armed_for_.reset();
          advance();
        })) {
    start_parser();
    run_freely();
  }

  void step() {
    if (!std::exchange(stepped_, true)) {
      qemu_.set_watching(false);
      frames_.reset();
      timer_->cancel();
      armed_for_.reset();
    }
    if (!qemu_.poll()) advance();
  }

  void run_freely() {
    if (!std::exchange(stepped_, false)) return;
    qemu_.set_watching(true);
    if (far_end_.fd() >= 0) {
      frames_ = loop_.watch(far_end_.fd(), EventLoop::Ready::read, [this] { advance(); });
    }
    advance();
  }

  const emu::Device& device() const { return device_; }

  template <typename Action>
  void act(Action action) {
    action(device_, now_());
    advance();
  }

 private:
  struct FreePacket {
    usbredirparser* parser;
    void operator()(std::uint8_t* data) const { usbredirparser_free_packet_data(parser, data); }
  };
  using Packet = std::unique_ptr<std::uint8_t, FreePacket>;

  // A bulk completion that waits at the gate, with its own copy of the data.
  struct Held {
    emu::Completion done;
    std::vector<std::uint8_t> data;
  };

  // The answer to a control request. Without a time it waits until QEMU cancels the request.
  struct Answer {
    usb_redir_control_packet_header header;
    std::vector<std::uint8_t> data;
    std::optional<TimePoint> due;
  };

  struct Poll {
    std::size_t length = 0;
    bool queued = false;
    UsbStatus last_status = UsbStatus::ok;
    std::vector<std::uint8_t> last_report;
    TimePoint last_sent;
  };

  // Makes a member function a callback for the parser, through which no exception may pass.
  template <auto member, typename... Arguments>
  static void call(void* self, Arguments... arguments) {
    auto& session = *static_cast<Session*>(self);
    try {
      (session.*member)(arguments...);
    } catch (...) {
      session.failure_ = std::current_exception();
    }
  }

  void start_parser() {
    usbredirparser* p = parser_.get();
    p->priv = this;
    p->log_func = [](void*, int level, const char* message) {
      if (level <= usbredirparser_warning) log::warning(message);
    };
    p->read_func = [](void* self, std::uint8_t* data, int wanted) {
      Connection& qemu = static_cast<Session*>(self)->qemu_;
      const std::size_t count = std::min(qemu.input().size(), static_cast<std::size_t>(wanted));
      std::copy_n(qemu.input().begin(), count, data);
      qemu.consume(count);
      return static_cast<int>(count);
    };
    p->write_func = [](void* self, std::uint8_t* data, int count) {
      static_cast<Session*>(self)->qemu_.queue({data, static_cast<std::size_t>(count)});
      return count;
    };
    p->hello_func = call<&Session::greet>;
    p->reset_func = call<&Session::reset>;
    p->set_configuration_func = call<&Session::set_configuration>;
    p->get_configuration_func = call<&Session::get_configuration>;
    p->set_alt_setting_func = call<&Session::set_alt_setting>;
    p->get_alt_setting_func = call<&Session::get_alt_setting>;
    p->start_interrupt_receiving_func = call<&Session::start_polling>;
    p->stop_interrupt_receiving_func = call<&Session::stop_polling>;
    p->cancel_data_packet_func = call<&Session::cancel>;
    p->control_packet_func = call<&Session::control>;
    p->bulk_packet_func = call<&Session::bulk>;

    std::uint32_t capabilities = 0;
    for (const int capability :
         {usb_redir_cap_connect_device_version, usb_redir_cap_ep_info_max_packet_size,
          usb_redir_cap_64bits_ids, usb_redir_cap_32bits_bulk_length}) {
      usbredirparser_caps_set_cap(&capabilities, capability);
    }
    usbredirparser_init(p, "usbeth-lab", &capabilities, 1, usbredirparser_fl_usb_host);
  }

  void parse() {
    if (usbredirparser_do_read(parser_.get()) != 0) throw Error("QEMU sent a malformed USB packet");
    if (failure_) std::rethrow_exception(failure_);
    advance();
  }

  void advance() {
    if ((undelivered_ >= delivery_batch || !held_.empty()) && qemu_.all_delivered()) {
      gate_.delivered(std::exchange(undelivered_, 0));
    }
    device_.advance(now_());
    follow_connection();
    send_due_answers();
    while (!held_.empty() && try_answer(held_.front().done, held_.front().data)) held_.pop_front();
    for (auto& [endpoint, poll] : polls_) {
      if (!std::exchange(poll.queued, true)) {
        device_.submit_in(poll_id | endpoint, endpoint, poll.length);
      }
    }
    usbredirparser_do_write(parser_.get());
    qemu_.flush();
    if (!stepped_) await_work();
  }

  void await_work() {
    if (far_end_.fd() < 0) frames_.reset();
    if (frames_) frames_->set_enabled(!device_.holds_far_end());

    // Setting the timer costs a system call, and waking early does no harm.
    auto deadline = device_.next_deadline();
    if (!held_.empty()) {
      deadline = std::min(deadline.value_or(TimePoint::max()), now_() + gate_retry);
    }
    for (const auto& [id, answer] : unanswered_) {
      if (answer.due) deadline = std::min(deadline.value_or(TimePoint::max()), *answer.due);
    }
    if (deadline && (!armed_for_ || *deadline < *armed_for_)) {
      armed_for_ = deadline;
      timer_->start(*deadline - now_());
    }
  }

  void greet(usb_redir_hello_header* /*hello*/) {
    greeted_ = true;
    follow_connection();
  }

  void follow_connection() {
    if (!greeted_ || connection_ == device_.connection()) return;
    if (connection_ != 0) usbredirparser_send_device_disconnect(parser_.get());
    polls_.clear();
    unanswered_.clear();
    held_.clear();
    connection_ = device_.connection();
    if (connection_ != 0) connect();
  }

  // QEMU forgets every request of a device that leaves, so none may be answered.
  bool is_connected() const { return connection_ != 0 && connection_ == device_.connection(); }

  void connect() {
    describe_interfaces();
    const UsbDeviceInfo& info = device_.info();
    const Bytes descriptor = device_.device_descriptor();
    usb_redir_device_connect_header header{
        static_cast<std::uint8_t>(info.speed == UsbSpeed::super ? usb_redir_speed_super
                                                                : usb_redir_speed_high),
        descriptor[4],
        descriptor[5],
        descriptor[6],
        info.id.vendor,
        info.id.product,
        info.release};
    usbredirparser_send_device_connect(parser_.get(), &header);
  }

  void describe_interfaces() {
    if (!is_connected()) return;
    usb_redir_interface_info_header interfaces{};
    usb_redir_ep_info_header endpoints{};
    std::ranges::fill(endpoints.type, usb_redir_type_invalid);
    endpoints.type[slot_of(0x00)] = endpoints.type[slot_of(0x80)] = usb_redir_type_control;
    for (const auto& interface : device_.interfaces()) {
      const std::size_t i = interfaces.interface_count++;
      interfaces.interface[i] = interface.number;
      interfaces.interface_class[i] = interface.interface_class;
      interfaces.interface_subclass[i] = interface.subclass;
      interfaces.interface_protocol[i] = interface.protocol;
      for (const auto& endpoint : interface.endpoints) {
        const std::size_t slot = slot_of(endpoint.address);
        endpoints.type[slot] =
            endpoint.type == TransferType::bulk ? usb_redir_type_bulk : usb_redir_type_interrupt;
        endpoints.interval[slot] = endpoint.interval;
        endpoints.interface[slot] = interface.number;
        endpoints.max_packet_size[slot] = endpoint.max_packet_size;
      }
    }
    usbredirparser_send_interface_info(parser_.get(), &interfaces);
    usbredirparser_send_ep_info(parser_.get(), &endpoints);
  }

  void reset() {
    device_.bus_reset(now_());
    polls_.clear();
  }

  void set_configuration(std::uint64_t id, usb_redir_set_configuration_header* request) {
    const UsbStatus status = device_.set_configuration(now_(), request->configuration);
    describe_interfaces();
    report_configuration(id, status);
  }
  void get_configuration(std::uint64_t id) { report_configuration(id, UsbStatus::ok); }
  void report_configuration(std::uint64_t id, UsbStatus status) {
    if (!is_connected()) return;
    usb_redir_configuration_status_header header{redir_status(status), device_.configuration()};
    usbredirparser_send_configuration_status(parser_.get(), id, &header);
  }

  void set_alt_setting(std::uint64_t id, usb_redir_set_alt_setting_header* request) {
    const UsbStatus status = device_.set_alt_setting(now_(), request->interface, request->alt);
    describe_interfaces();
    report_alt_setting(id, request->interface, status);
  }
  void get_alt_setting(std::uint64_t id, usb_redir_get_alt_setting_header* request) {
    report_alt_setting(id, request->interface, UsbStatus::ok);
  }
  void report_alt_setting(std::uint64_t id, std::uint8_t number, UsbStatus status) {
    if (!is_connected()) return;
    usb_redir_alt_setting_status_header header{usb_redir_stall, number, 0xff};
    for (const auto& interface : device_.interfaces()) {
      if (interface.number == number)
        header = {redir_status(status), number, interface.alt_setting};
    }
    usbredirparser_send_alt_setting_status(parser_.get(), id, &header);
  }

  void control(std::uint64_t id, usb_redir_control_packet_header* header, std::uint8_t* data,
               int length) {
    const Packet owner(data, {parser_.get()});
    const emu::Setup setup{header->requesttype, header->request, header->value, header->index};
    std::vector<std::uint8_t> buffer(data, data + length);
    buffer.resize(header->length);
    const emu::ControlResult result = device_.control(now_(), setup, buffer);
    if (!is_connected()) return;
    header->status = redir_status(result.status);
    header->length = static_cast<std::uint16_t>(result.length);
    buffer.resize(setup.is_read() ? result.length : 0);
    Answer answer{*header, std::move(buffer), std::nullopt};
    if (result.status != UsbStatus::timeout) {
      if (result.delay == Duration::zero()) return send_answer(id, answer);
      answer.due = now_() + result.delay;
    }
    unanswered_[id] = std::move(answer);
  }

  void send_answer(std::uint64_t id, Answer& answer) {
    usbredirparser_send_control_packet(parser_.get(), id, &answer.header, unconst(answer.data),
                                       static_cast<int>(answer.data.size()));
  }

  void send_due_answers() {
    for (auto it = unanswered_.begin(); it != unanswered_.end();) {
      const bool is_due = it->second.due && *it->second.due <= now_();
      if (is_due) send_answer(it->first, it->second);
      it = is_due ? unanswered_.erase(it) : std::next(it);
    }
  }

  void bulk(std::uint64_t id, usb_redir_bulk_packet_header* header, std::uint8_t* data,
            int length) {
    Packet packet(data, {parser_.get()});
    if (is_in(header->endpoint)) {
      device_.submit_in(id, header->endpoint,
                        std::size_t{header->length_high} << 16 | header->length);
    } else {
      outgoing_.emplace(id, std::move(packet));
      device_.submit_out(id, header->endpoint, {data, static_cast<std::size_t>(length)});
    }
  }

  // If it has completed, the answer on its way is the one that QEMU waits for.
  void cancel(std::uint64_t id) {
    device_.cancel(id);
    if (auto request = unanswered_.extract(id)) {
      Answer& answer = request.mapped();
      answer.header.status = usb_redir_cancelled;
      answer.header.length = 0;
      answer.data.clear();
      send_answer(id, answer);
    }
  }

  void start_polling(std::uint64_t id, usb_redir_start_interrupt_receiving_header* request) {
    usb_redir_interrupt_receiving_status_header header{usb_redir_stall, request->endpoint};
    for (const auto& interface : device_.interfaces()) {
      for (const auto& endpoint : interface.endpoints) {
        if (endpoint.address != request->endpoint) continue;
        polls_[endpoint.address].length = endpoint.max_packet_size;
        header.status = usb_redir_success;
      }
    }
    usbredirparser_send_interrupt_receiving_status(parser_.get(), id, &header);
  }

  // No status goes back: QEMU would apply it to a poll that has begun meanwhile.
  void stop_polling(std::uint64_t /*id*/, usb_redir_stop_interrupt_receiving_header* request) {
    device_.cancel_endpoint(request->endpoint);
    polls_.erase(request->endpoint);
  }

  void completed(const emu::Completion& done) {
    if (!is_connected()) {
      outgoing_.erase(done.id);
      return;
    }
    if ((done.id & poll_id) != 0) return polled(done);
    if (!is_in(done.endpoint)) outgoing_.erase(done.id);
    if (held_.empty() && try_answer(done, done.data)) return;
    held_.push_back({done, {done.data.begin(), done.data.end()}});
  }

  bool try_answer(const emu::Completion& done, Bytes data) {
    // A short transfer can give one event where its data ends, and one where its buffer does.
    const unsigned events = is_in(done.endpoint) ? 2 : 1;
    if (!gate_.admit(events)) return false;
    undelivered_ += events;
    usb_redir_bulk_packet_header header{done.endpoint, redir_status(done.status),
                                        static_cast<std::uint16_t>(done.actual), 0,
                                        static_cast<std::uint16_t>(done.actual >> 16)};
    usbredirparser_send_bulk_packet(parser_.get(), done.id, &header, unconst(data),
                                    static_cast<int>(data.size()));
    return true;
  }

  void polled(const emu::Completion& done) {
    Poll& poll = polls_.at(done.endpoint);
    poll.queued = false;
    if (done.status == UsbStatus::cancelled) return;
    if (done.status != UsbStatus::ok && done.status != UsbStatus::babble) {
      // A stall tells QEMU that polling has ended. It asks again when the guest does.
      usb_redir_interrupt_receiving_status_header header{usb_redir_stall, done.endpoint};
      usbredirparser_send_interrupt_receiving_status(parser_.get(), 0, &header);
      polls_.erase(done.endpoint);
      return;
    }
    const TimePoint now = now_();
    const bool repeats =
        done.status == poll.last_status && std::ranges::equal(done.data, poll.last_report);
    if (repeats && now - poll.last_sent < report_repeat_) return;
    poll.last_status = done.status;
    poll.last_report.assign(done.data.begin(), done.data.end());
    poll.last_sent = now;
    usb_redir_interrupt_packet_header header{done.endpoint, redir_status(done.status),
                                             static_cast<std::uint16_t>(done.data.size())};
    usbredirparser_send_interrupt_packet(parser_.get(), 0, &header, unconst(done.data),
                                         static_cast<int>(done.data.size()));
  }

  EventLoop& loop_;
  std::function<TimePoint()> now_;
  emu::FarEnd& far_end_;
  CompletionGate& gate_;
  Duration report_repeat_;
  std::unique_ptr<usbredirparser, void (*)(usbredirparser*)> parser_{usbredirparser_create(),
                                                                     usbredirparser_destroy};
  std::unordered_map<std::uint64_t, Packet> outgoing_;  // bulk-OUT data that the device still reads
  std::deque<Held> held_;
  unsigned undelivered_ = 0;  // events that the gate has admitted, and QEMU may not have read
  std::map<std::uint8_t, Poll> polls_;
  std::map<std::uint64_t, Answer> unanswered_;
  bool stepped_ = true;
  bool greeted_ = false;
  std::uint64_t connection_ = 0;  // the one that QEMU knows of
  std::exception_ptr failure_;
  emu::Device device_;
  Connection qemu_;
  std::optional<TimePoint> armed_for_;
  std::unique_ptr<EventLoop::Timer> timer_;
  std::unique_ptr<EventLoop::Watch> frames_;
};

UsbredirServer::UsbredirServer(EventLoop& loop, Fd socket, emu::FarEnd& far_end,
                               CompletionGate& gate, Settings settings)
    : session_(
          std::make_unique<Session>(loop, std::move(socket), far_end, gate, std::move(settings))) {}

UsbredirServer::~UsbredirServer() = default;

void UsbredirServer::step() { session_->step(); }

void UsbredirServer::run_freely() { session_->run_freely(); }

const emu::Device& UsbredirServer::device() const { return session_->device(); }

void UsbredirServer::set_cable(unsigned speed) {
  session_->act([&](emu::Device& device, TimePoint now) { device.plug(now, speed); });
}

void UsbredirServer::inject(emu::Fault fault) {
  session_->act([&](emu::Device& device, TimePoint now) { device.inject(now, fault); });
}

void UsbredirServer::replug(const emu::Options& options) {
  session_->act([&](emu::Device& device, TimePoint now) { device.replug(now, options); });
}

}  // namespace usbeth::lab
