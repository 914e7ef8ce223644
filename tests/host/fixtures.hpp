// A network namespace and a file tree of a test's own.
#pragma once

#include <gmock/gmock.h>
#include <sched.h>
#include <unistd.h>

#include <cstdio>
#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <string>

#include "host/system_files.hpp"
#include "netlink/link.hpp"

namespace usbeth::testing {

// The text of the Error that `call` throws.
template <typename Exception = Error, typename Call>
std::string error_of(Call call) {
  try {
    call();
  } catch (const Exception& error) {
    return error.what();
  }
  return "(no error)";
}

// Set-up and checks go through iproute2, which shares no code with usbeth.
class InFreshNamespace : public ::testing::Test {
 protected:
  void SetUp() override {
    if (::unshare(CLONE_NEWNET) != 0) enter_user_namespace();
    if (::unshare(CLONE_NEWNET) == 0 && ::access("/dev/net/tun", W_OK) == 0) return;
    const char* why = "needs a network namespace and /dev/net/tun";
    if (std::getenv("CI") != nullptr) FAIL() << why;
    GTEST_SKIP() << why;
  }

  // Runs a script that must succeed, and returns its output.
  static std::string sh(const std::string& script) {
    FILE* pipe = ::popen(("set -e; PATH=$PATH:/usr/sbin:/sbin; " + script).c_str(), "r");
    std::string output;
    for (int next = 0; (next = std::fgetc(pipe)) != EOF;) output += static_cast<char>(next);
    EXPECT_EQ(::pclose(pipe), 0) << script;
    return output;
  }

  static int index_of(const char* name) {
    netlink::Netlink netlink;
    return netlink::find_link(netlink, name).value_or(netlink::Link{}).index;
  }

 private:
  static void enter_user_namespace() {
    const std::string user = "0 " + std::to_string(::geteuid()) + " 1";
    const std::string group = "0 " + std::to_string(::getegid()) + " 1";
    if (::unshare(CLONE_NEWUSER) != 0) return;
    std::ofstream("/proc/self/setgroups") << "deny";
    std::ofstream("/proc/self/uid_map") << user;
    std::ofstream("/proc/self/gid_map") << group;
  }
};

class FakeRoot {
 public:
  FakeRoot() : path_(std::filesystem::temp_directory_path() / "usbeth-test-XXXXXX") {
    if (::mkdtemp(path_.data()) == nullptr) throw_errno("mkdtemp");
  }
  ~FakeRoot() {
    std::error_code ignored;
    std::filesystem::remove_all(path_, ignored);
  }

  host::SystemFiles files() const { return host::SystemFiles(path_); }
  void file(const std::string& path, const std::string& text) const {
    std::ofstream(prepare(path)) << text << '\n';
  }
  void link(const std::string& path, const std::string& target) const {
    std::filesystem::create_symlink(target, prepare(path));
  }

 private:
  std::filesystem::path prepare(const std::string& path) const {
    std::filesystem::path whole = path_ + path;
    std::filesystem::create_directories(whole.parent_path());
    return whole;
  }

  std::string path_;
};

}  // namespace usbeth::testing
