#include "result/file.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/stat.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <nlohmann/json.hpp>

#include "base/posix.hpp"
#include "result/documents.hpp"
#include "usbeth/encoding.hpp"
#include "usbeth/error.hpp"
#include "usbeth/fd.hpp"

namespace usbeth::result {
namespace {

constexpr std::size_t largest_file = std::size_t{256} << 20;

Result from_iperf3(std::vector<Iperf3Output> tests) {
  Result result;
  result.complete = true;
  result.machine.iperf3_version = tests.front().version;
  for (Iperf3Output& test : tests) {
    Run& run = result.runs.emplace_back();
    run.adapter = test.title;
    run.cookie = std::move(test.cookie);
    run.workload = std::move(test.workload);
    if (run.workload.name.empty()) run.workload.name = "iperf3";
    run.status = test.failure.empty() ? Status::ok : Status::failed;
    run.reason = std::move(test.failure);
    run.tx = std::move(test.to_server);
    run.rx = std::move(test.from_server);
  }
  return result;
}

// Names the kinds of file that are often given by mistake.
void refuse_by_signature(std::string_view bytes) {
  if (bytes.empty()) throw Error("the file is empty");
  for (const char* magic : {"\x1f\x8b", "PK\x03\x04",
                            "\xfd"
                            "7zXZ",
                            "\x28\xb5\x2f\xfd"}) {
    if (bytes.starts_with(magic)) throw Error("the file is compressed; unpack it first");
  }
  for (const char* magic : {"\n\r\r\n\x1c", "\xd4\xc3\xb2\xa1", "\x4d\x3c\xb2\xa1"}) {
    if (bytes.starts_with(magic))
      throw Error("this is a capture; read it with usbeth trace --read");
  }
}

std::string read_whole(const std::filesystem::path& path) {
  const Fd file(::open(path.c_str(), O_RDONLY | O_CLOEXEC));
  struct stat status{};
  if (!file || ::fstat(file.get(), &status) != 0) throw_errno("cannot open it");
  std::string bytes;
  std::array<char, 65536> buffer{};
  while (std::max(bytes.size(), static_cast<std::size_t>(status.st_size)) <= largest_file) {
    const ssize_t got = ::read(file.get(), buffer.data(), buffer.size());
    if (got == 0) return bytes;
    if (got < 0 && errno != EINTR) throw_errno("cannot read it");
    if (got > 0) bytes.append(buffer.data(), static_cast<std::size_t>(got));
  }
  throw Error(
      fmt::format("the file is larger than {} MiB, which is the limit", largest_file >> 20));
}

}  // namespace

Result from_text(std::string_view bytes) {
  refuse_by_signature(bytes);
  const std::string text = to_utf8(bytes);
  Documents documents = find_documents(text);
  const std::string damage = documents.damage;
  for (const Json& object : documents.objects) {
    const Json format = object.value("format", Json());
    if (format == "usbeth-report")
      throw Error("this is a report; give the result that it was made from");
    if (format != format_name) continue;
    if (documents.objects.size() > 1 || !damage.empty()) {
      throw Error(
          "the file holds more than one result's JSON; give each result as a file of its own");
    }
    return decode_result(object);
  }
  std::vector<Iperf3Output> tests = iperf3_tests(std::move(documents));
  if (!tests.empty()) return from_iperf3(std::move(tests));
  if (!damage.empty()) throw Error(damage);
  if (text.find("bits/sec") != std::string::npos || text.find("iperf3: ") != std::string::npos) {
    throw Error("this is iperf3's plain text; run iperf3 with -J");
  }
  throw Error("this is neither a result of usbeth bench nor the output of iperf3 -J");
}

void save(const Result& result, const std::filesystem::path& path) {
  const std::string text = to_text(result);
  const std::string failure = "cannot save " + path.string();
  struct stat old{};
  const bool exists = ::stat(path.c_str(), &old) == 0;
  if (exists && !S_ISREG(old.st_mode)) {
    // Renaming would replace the pipe or device itself.
    const Fd stream(::open(path.c_str(), O_WRONLY | O_CLOEXEC));
    if (!stream || !write_all(stream.get(), text)) throw_errno(failure);
    return;
  }
  const std::string target = exists ? std::filesystem::canonical(path) : path;
  const std::string draft = fmt::format("{}.{}.part", target, ::getpid());
  ::unlink(draft.c_str());
  const Fd file(::open(draft.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666));
  if (!file) throw_errno(failure);
  // Some file systems keep no modes, which is no reason to lose the result.
  if (exists) ::fchmod(file.get(), old.st_mode & 0777);
  if (!write_all(file.get(), text) || ::fsync(file.get()) != 0 ||
      ::rename(draft.c_str(), target.c_str()) != 0) {
    const int cause = errno;
    ::unlink(draft.c_str());
    errno = cause;
    throw_errno(failure);
  }
}

Result load(const std::filesystem::path& path) {
  try {
    return from_text(read_whole(path));
  } catch (const Error& error) {
    throw Error(fmt::format("{}: {}", path.string(), error.what()));
  }
}

}  // namespace usbeth::result
