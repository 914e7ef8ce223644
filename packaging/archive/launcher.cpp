// The archive's `usbeth`: a static program that starts the real one on the archive's own libraries.
// Debian has no static libmnl or libudev, so usbeth itself cannot be linked statically.
//
//   usbeth               this program
//   lib/usbeth           the C library's loader, which gives the process its name
//   lib/usbeth-program   usbeth, as in the Debian package
//   lib/*.so.*, gconv/   its libraries, and iconv's tables
#include <sys/auxv.h>
#include <unistd.h>

#include <cstdio>
#include <cstdlib>
#include <filesystem>
#include <string>
#include <vector>

int main(int argc, char** argv) {
  // The path that was run, which needs no /proc. It may be a link.
  const auto* self = reinterpret_cast<const char*>(::getauxval(AT_EXECFN));
  std::error_code ignored;
  const auto lib = std::filesystem::canonical(self, ignored).parent_path() / "lib";
  const std::string loader = lib / "usbeth", program = lib / "usbeth-program";

  // Options, as LD_LIBRARY_PATH would also reach iperf3. $ORIGIN suits a folder of any name.
  std::vector<const char*> words{loader.c_str(), "--library-path", "$ORIGIN",
                                 "--argv0",      "usbeth",         program.c_str()};
  if (argc > 1) words.insert(words.end(), argv + 1, argv + argc);
  words.push_back(nullptr);
  ::setenv("GCONV_PATH", (lib / "gconv").c_str(), 1);
  if (lib.is_absolute()) ::execv(loader.c_str(), const_cast<char**>(words.data()));
  std::fprintf(stderr, "usbeth: cannot run %s: ", loader.c_str());
  std::perror(nullptr);
  std::fputs("Keep this program beside the archive's lib folder, and link to it.\n", stderr);
  return 1;
}
