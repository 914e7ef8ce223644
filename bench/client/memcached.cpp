// Requests in memcached's text protocol. The client chooses the size of both request and answer,
// so the server needs no files and no configuration.
#include <fmt/core.h>
#include <netinet/in.h>

#include <utility>  // Boost 1.74 uses std::exchange without including it

#include <boost/asio/io_context.hpp>
#include <boost/asio/ip/tcp.hpp>
#include <boost/asio/read.hpp>
#include <boost/asio/write.hpp>
#include <list>

#include "client/closed_loop.hpp"
#include "usbeth/error.hpp"

namespace usbeth::client {
namespace {

namespace asio = boost::asio;
using asio::ip::tcp;
using boost::system::error_code;

constexpr double store_timeout = 4;

// A request, and the answer that it must get.
struct Exchange {
  std::string request;
  std::string answer;
};

Exchange exchange_for(Requests::Kind kind, unsigned bytes) {
  const std::string value(bytes, 'x');
  if (kind == Requests::Kind::store) {
    return {fmt::format("set usbeth-{0} 0 0 {0}\r\n{1}\r\n", bytes, value), "STORED\r\n"};
  }
  // When the server closes first, this machine does not run out of ports to TIME-WAIT.
  const char* last = kind == Requests::Kind::connect ? "quit\r\n" : "";
  return {fmt::format("get usbeth-{}\r\n{}", bytes, last),
          fmt::format("VALUE usbeth-{0} 0 {0}\r\n{1}\r\nEND\r\n", bytes, value)};
}

class Connection {
 public:
  Connection(asio::io_context& io, const Peer& peer, const Exchange& exchange, bool reconnects,
             AnswerLog& log)
      : peer_(peer),
        server_(asio::ip::make_address(peer.address), static_cast<std::uint16_t>(peer.port)),
        exchange_(exchange),
        reconnects_(reconnects),
        log_(log),
        socket_(io),
        // With room for one byte more, the read goes on until the server closes.
        answer_(exchange.answer.size() + (reconnects ? 1 : 0), '\0') {
    connect();
  }

 private:
  static void require_ok(const error_code& error) {
    if (error) throw Error("a request to memcached failed: " + error.message());
  }

  void connect() {
    asked_ = AnswerLog::Clock::now();
    socket_.assign(tcp::v4(), open_socket(peer_, SOCK_STREAM).release());
    socket_.set_option(tcp::no_delay(true));
    socket_.async_connect(server_, [this](const error_code& error) {
      require_ok(error);
      ask();
    });
  }

  void ask() {
    if (!reconnects_) asked_ = AnswerLog::Clock::now();
    asio::async_write(socket_, asio::buffer(exchange_.request),
                      [this](const error_code& error, std::size_t /*size*/) {
                        require_ok(error);
                        await_answer();
                      });
  }

  void await_answer() {
    asio::async_read(socket_, asio::buffer(answer_),
                     [this](const error_code& error, std::size_t size) {
                       if (!reconnects_ || error != asio::error::eof) require_ok(error);
                       finish({answer_.data(), size});
                     });
  }

  void finish(std::string_view answer) {
    // TCP has checked the rest, and comparing it would add to the measured work.
    constexpr std::size_t head = 32;
    if (answer.size() != exchange_.answer.size() ||
        !exchange_.answer.starts_with(answer.substr(0, head))) {
      throw Error("memcached gave a wrong answer");
    }
    log_.add(asked_);
    if (!reconnects_) return ask();
    socket_.close();
    connect();
  }

  const Peer& peer_;
  tcp::endpoint server_;
  const Exchange& exchange_;
  bool reconnects_;
  AnswerLog& log_;
  tcp::socket socket_;
  std::string answer_;
  AnswerLog::Clock::time_point asked_;
};

}  // namespace

void store_value(const Peer& peer, unsigned payload_bytes) {
  const Exchange exchange = exchange_for(Requests::Kind::store, payload_bytes);
  const Fd socket = connect_to(peer, SOCK_STREAM, store_timeout);
  send_all(socket, exchange.request);
  if (receive_exactly(socket, exchange.answer.size()) != exchange.answer) {
    throw Error("the server did not store a value, as memcached would");
  }
}

void ask_memcached(const Peer& peer, const Requests& requests, AnswerLog& log,
                   const std::stop_token& stop) {
  store_value(peer, requests.payload_bytes);
  const Exchange exchange = exchange_for(requests.kind, requests.payload_bytes);
  asio::io_context io(1);
  const std::stop_callback on_stop(stop, [&io] { io.stop(); });
  std::list<Connection> connections;
  try {
    for (unsigned i = 0; i < requests.at_once; ++i) {
      connections.emplace_back(io, peer, exchange, requests.kind == Requests::Kind::connect, log);
    }
    io.run();
  } catch (const boost::system::system_error& error) {
    throw Error(error.what());
  }
}

}  // namespace usbeth::client
