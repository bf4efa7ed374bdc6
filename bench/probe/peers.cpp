#include "peers.hpp"

#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>

#include "core/base/text.hpp"
#include "service/toolkits/toolkit_search.hpp"

namespace kiln::probe {
namespace {

/// Compiles each message of the socket, and replies with an empty one.
[[noreturn]] void serve(const worker::MessageSocket& socket, const std::string& toolkit,
                        const Arguments& options) try {
  const BareNvrtc nvrtc{toolkit, options};
  while (const auto source = socket.receive()) {
    nvrtc.compile(source->bytes);
    socket.send({});
  }
  ::_exit(0);
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  ::_exit(1);
}

}  // namespace

BareNvrtc::BareNvrtc(const std::string& toolkit, Arguments options) : options_{std::move(options)} {
  const auto files = find_toolkit(toolkit).value();
  api_ = Nvrtc::load(files.nvrtc, files.builtins).value();
  for (const std::string& directory : files.include_directories) {
    options_.insert(options_.end(), {"-I" + directory, fmt::format("-I{}/cccl", directory)});
  }
}

std::string BareNvrtc::compile(const std::string& source, const Arguments& names) const {
  std::vector<const char*> options(options_.size());
  std::ranges::transform(options_, options.begin(), &std::string::c_str);
  nvrtcProgram program = nullptr;
  api_.create_program(&program, source.c_str(), "kernel.cu", 0, nullptr, nullptr);
  for (const std::string& name : names) api_.add_name_expression(program, name.c_str());
  const bool compiled = api_.compile_program(program, static_cast<int>(options.size()),
                                             options.data()) == NVRTC_SUCCESS;
  const auto& code = std::ranges::count(options_, "-dlto") > 0 ? api_.ltoir : api_.cubin;
  const auto& output = compiled ? code : api_.log;
  std::size_t size = 0;
  output.size(program, &size);
  std::string bytes(size, '\0');
  output.copy(program, bytes.data());
  api_.destroy_program(&program);
  expect(compiled, bytes);
  return bytes;
}

BareNvJitLink::BareNvJitLink(const std::string& toolkit)
    : api_{NvJitLinkApi::open(find_toolkit(toolkit)->linker.nvjitlink).value()} {}

std::string BareNvJitLink::link(const std::string& first, const std::string& second,
                                const std::string& arch_option) const {
  const auto check = [](nvJitLinkResult status) {
    expect(status == NVJITLINK_SUCCESS, "nvJitLink failed");
  };
  std::array options{arch_option.c_str(), "-lto"};
  nvJitLinkHandle handle = nullptr;
  check(api_.create(&handle, options.size(), options.data()));
  check(api_.add_data(handle, NVJITLINK_INPUT_LTOIR, first.data(), first.size(), "first"));
  check(api_.add_data(handle, NVJITLINK_INPUT_LTOIR, second.data(), second.size(), "second"));
  check(api_.complete(handle));
  std::size_t size = 0;
  check(api_.cubin.size(handle, &size));
  std::string cubin(size, '\0');
  check(api_.cubin.get(handle, cubin.data()));
  api_.destroy(&handle);
  return cubin;
}

NvrtcProcess::NvrtcProcess(const std::string& toolkit, const Arguments& options) {
  auto [ours, theirs] = worker::MessageSocket::pair();
  socket_ = std::move(ours);
  pid_ = ::fork();
  if (pid_ < 0) throw_system_error("fork");
  if (pid_ > 0) return;
  socket_ = {};
  serve(theirs, toolkit, options);
}

NvrtcProcess::~NvrtcProcess() {
  // Not `close`: later children hold copies of this end.
  ::shutdown(socket_.descriptor(), SHUT_RDWR);
  ::waitpid(pid_, nullptr, 0);
}

void NvrtcProcess::compile(const std::string& source) const {
  expect(socket_.send(source) && socket_.receive(), "a process of the pool failed");
}

}  // namespace kiln::probe
