#include "trace/capture_file.hpp"

#include <fmt/core.h>
#include <pcap/pcap.h>
#include <sys/stat.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <cstring>
#include <memory>

#include "trace/usbmon.hpp"
#include "usbeth/error.hpp"

namespace usbeth::trace {
namespace {

struct CloseFile {
  void operator()(std::FILE* file) const { std::fclose(file); }
};
using CaptureFile = std::unique_ptr<std::FILE, CloseFile>;

constexpr std::int64_t largest_capture_gib = 64;
constexpr const char* how_to_capture = "capture on Linux, with `tcpdump -i usbmon0 -w FILE`";

CaptureFile open_capture(const std::string& path) {
  CaptureFile file(path == "-" ? ::fdopen(::dup(STDIN_FILENO), "r")
                               : std::fopen(path.c_str(), "re"));
  struct stat status{};
  if (!file || ::fstat(::fileno(file.get()), &status) != 0) throw Error(std::strerror(errno));
  if (S_ISDIR(status.st_mode)) throw Error("it is a folder; name a file in it");
  if (status.st_size > largest_capture_gib << 30) {
    throw Error(
        fmt::format("it is larger than {} GiB; split it with `editcap -c`", largest_capture_gib));
  }
  return file;
}

// Puts the bytes back, because a pipe cannot be rewound.
std::string peek_magic(std::FILE* file) {
  std::string magic(4, '\0');
  magic.resize(std::fread(magic.data(), 1, magic.size(), file));
  if (std::ferror(file) != 0) throw Error(std::strerror(errno));
  for (std::size_t i = magic.size(); i-- > 0;) {
    if (std::ungetc(static_cast<unsigned char>(magic[i]), file) == EOF) {
      throw Error("its first bytes cannot be read again");
    }
  }
  return magic;
}

void refuse_compressed(std::string_view magic) {
  constexpr std::array<std::pair<std::string_view, const char*>, 5> unpackers{{
      {"\x1f\x8b", "zcat"},
      {"\xfd\x37zX", "xzcat"},
      {"\x28\xb5\x2f\xfd", "zstdcat"},
      {"BZh", "bzcat"},
      {"PK\x03\x04", "unzip -p"},
  }};
  for (const auto& [start, unpacker] : unpackers) {
    if (!magic.starts_with(start)) continue;
    throw Error(fmt::format("it is compressed; use `{} FILE | usbeth trace --read -`", unpacker));
  }
}

void check_link_type(int type) {
  if (type == DLT_USB_LINUX || type == DLT_USB_LINUX_MMAPPED) return;
  if (type == DLT_USBPCAP) {
    throw Error(fmt::format("it is a Windows USBPcap capture, not usbmon's; {}", how_to_capture));
  }
  throw Error(fmt::format("it holds {} packets, not usbmon events; {}",
                          pcap_datalink_val_to_description_or_dlt(type), how_to_capture));
}

// libpcap turns the records to this machine's byte order.
void read_pcap_records(pcap_t* capture, Summariser& summariser) {
  for (std::uint64_t number = 1;; ++number) {
    pcap_pkthdr* header = nullptr;
    const std::uint8_t* data = nullptr;
    const int outcome = pcap_next_ex(capture, &header, &data);
    if (outcome == PCAP_ERROR_BREAK) return;
    if (outcome != 1) {
      throw Error(fmt::format("packet {} cannot be read ({})", number, pcap_geterr(capture)));
    }
    const auto event = parse_usbmon_record({data, header->caplen});
    if (!event && header->caplen < header->len && header->caplen < 48) {
      throw Error("its snap length cut the events short; capture again with `-s 64` or more");
    }
    if (!event) throw Error(fmt::format("packet {} is damaged", number));
    summariser.add(*event);
  }
}

Summary read_pcap(CaptureFile file, const char* format) {
  std::array<char, PCAP_ERRBUF_SIZE> reason{};
  std::FILE* stream = file.release();
  const std::unique_ptr<pcap_t, void (*)(pcap_t*)> capture(
      pcap_fopen_offline(stream, reason.data()), pcap_close);
  if (!capture) {
    file.reset(stream);  // libpcap takes it only on success
    throw Error(fmt::format("its {} header is damaged ({})", format, reason.data()));
  }
  check_link_type(pcap_datalink(capture.get()));
  Summariser summariser;
  std::string damage;
  try {
    read_pcap_records(capture.get(), summariser);
  } catch (const Error& error) {
    if (summariser.empty()) throw;
    damage = error.what();
  }
  Summary summary = summariser.summary();
  summary.source = format;
  summary.damage = damage;
  return summary;
}

Summary read_any_capture(CaptureFile file) {
  const std::string magic = peek_magic(file.get());
  if (magic.empty()) throw Error("it is empty");
  refuse_compressed(magic);
  if (magic == "\n\r\r\n") return read_pcap(std::move(file), "pcapng");
  if (magic.starts_with("\xa1\xb2") || magic.ends_with("\xb2\xa1")) {
    return read_pcap(std::move(file), "pcap");
  }
  return read_usbmon_text(file.get());
}

}  // namespace

Summary read_capture(const std::string& path) {
  try {
    return read_any_capture(open_capture(path));
  } catch (const Error& error) {
    throw Error(
        fmt::format("cannot read {}: {}", path == "-" ? "standard input" : path, error.what()));
  }
}

}  // namespace usbeth::trace
