#include "client/nvcc/whole/trace_file.hpp"

#include "client/dropin/launch/environment.hpp"
#include "client/nvcc/unsupported.hpp"
#include "core/base/text.hpp"
#include "core/system/environment.hpp"

namespace kiln::nvcc {
namespace {

Descriptor make_memory() {
  if (!may_write_file_of(trace::trace_bytes)) {
    throw Failure{unsupported("`ulimit -f` leaves no room to record")};
  }
  Descriptor file = memory_file();
  if (::ftruncate(file.get(), trace::trace_bytes) != 0) throw_system_error("ftruncate");
  return file;
}

}  // namespace

TraceFile::TraceFile()
    : recorder_{dropin::library_to_preload("libkiln-record.so").value()},
      file_{make_memory()},
      path_{path_for_children(file_)} {}

void TraceFile::put_into_environment(const CommandLine& command) const {
  ::setenv(trace::output_variables[0], command.code_path().c_str(), 1);
  ::setenv(trace::output_variables[1], command.depfile_path().c_str(), 1);
  ::setenv(trace::trace_variable, path_.c_str(), 1);
  ::setenv("LD_PRELOAD", (environment_variable("LD_PRELOAD") + ':' + recorder_).c_str(), 1);
}

Result<std::vector<TracedCall>> TraceFile::calls() const {
  std::string_view rest = mapped_.bytes();
  const std::size_t used = rest.empty()
                               ? trace::trace_bytes
                               : reinterpret_cast<const trace::Head*>(rest.data())->used.load();
  if (sizeof(trace::Head) + used > rest.size()) {
    return Error{ErrorCode::too_large, fmt::format("its record takes more than {} MiB",
                                                   trace::trace_bytes / limits::mib)};
  }
  rest = rest.substr(sizeof(trace::Head), used);
  std::vector<TracedCall> calls;
  while (!rest.empty()) {
    const auto& entry = *reinterpret_cast<const trace::Entry*>(rest.data());
    if (entry.event == trace::Event::none) {
      return unsupported("one of its processes was cut short");
    }
    const std::string_view texts = rest.substr(sizeof entry);
    calls.push_back({entry, texts.substr(0, entry.first_size),
                     texts.substr(entry.first_size, entry.second_size)});
    rest.remove_prefix(entry.whole_size());
  }
  return calls;
}

void note_for_step(trace::Event event, std::string_view text) {
  static constinit trace::Writer writer{trace::Writer::Numbering::zero};
  writer.note(event, text);
}

}  // namespace kiln::nvcc
