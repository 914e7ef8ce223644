#include "undo/trace.hpp"

#include <algorithm>
#include <cctype>
#include <filesystem>
#include <memory>

#include "undo/libtracefs.hpp"
#include "undo/revert.hpp"

namespace usbeth::undo {
namespace {

void remove_probes(const std::string& group) {
  const std::unique_ptr<tracefs_dynevent*, void (*)(tracefs_dynevent**)> probes(
      tracefs_dynevent_get_all(TRACEFS_DYNEVENT_KPROBE | TRACEFS_DYNEVENT_EPROBE, group.c_str()),
      tracefs_dynevent_list_free);
  for (tracefs_dynevent** probe = probes.get(); probe != nullptr && *probe != nullptr; ++probe) {
    if (tracefs_dynevent_destroy(*probe, true) != 0) {
      throw_errno("cannot remove the probes " + group + " from tracefs");
    }
  }
}

}  // namespace

std::string probe_group(const TraceInstance& instance) {
  // The kernel takes a C identifier of under 64 bytes, and it is the path's end that is unique.
  std::string name = std::filesystem::path(instance.path).parent_path().filename();
  name.erase(0, name.size() - std::min<std::size_t>(name.size(), 32));
  std::ranges::replace_if(name, [](unsigned char c) { return std::isalnum(c) == 0; }, '_');
  return "usbeth_" + name;
}

void revert(const TraceInstance& instance, Replay& replay) {
  // The path is TOP/instances/NAME/.
  const auto folder = std::filesystem::path(replay.files.locate(instance.path)).parent_path();
  std::string top = folder.parent_path().parent_path();
  // Left to find tracefs itself, the library would mount it.
  if (tracefs_set_tracing_dir(top.data()) != 0) throw_errno("cannot use " + top);
  remove_probes(probe_group(instance));
  if (!replay.files.exists(instance.path)) return;
  const std::unique_ptr<tracefs_instance, void (*)(tracefs_instance*)> handle(
      tracefs_instance_alloc(top.c_str(), folder.filename().c_str()), tracefs_instance_free);
  if (!handle || tracefs_instance_destroy(handle.get()) != 0) {
    throw_errno("cannot remove " + instance.path);
  }
  replay.report.restored.push_back("tracefs, by removing " + instance.path);
}

}  // namespace usbeth::undo
