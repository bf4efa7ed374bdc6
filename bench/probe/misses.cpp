#include <atomic>
#include <future>

#include "compiler/nvrtc.hpp"
#include "core/base/files.hpp"
#include "core/base/text.hpp"
#include "cub_sum.hpp"
#include "kiln/client.hpp"
#include "probe.hpp"
#include "service/toolkits/toolkit_search.hpp"

namespace kiln::probe {
namespace {

/// Above the serials with which the caller has shown the service a kernel's headers.
constexpr std::size_t first_serial = 1000;

/// NVRTC as a program uses it by itself.
class BareNvrtc {
 public:
  BareNvrtc(const std::string& toolkit, Words options) : options_{std::move(options)} {
    const worker::ToolkitFiles files = find_toolkit(toolkit).value();
    api_ = Nvrtc::load(files.nvrtc, files.builtins).value();
    for (const std::string& directory : files.include_directories) {
      options_.insert(options_.end(), {"-I" + directory, fmt::format("-I{}/cccl", directory)});
    }
  }

  std::string cubin(const std::string& source, const Words& names = {}) const {
    std::vector<const char*> options(options_.size());
    std::ranges::transform(options_, options.begin(), &std::string::c_str);
    nvrtcProgram program = nullptr;
    api_.create_program(&program, source.c_str(), "kernel.cu", 0, nullptr, nullptr);
    for (const std::string& name : names) api_.add_name_expression(program, name.c_str());
    const bool compiled = api_.compile_program(program, static_cast<int>(options.size()),
                                               options.data()) == NVRTC_SUCCESS;
    const Nvrtc::Getter& output = compiled ? api_.cubin : api_.log;
    std::size_t size = 0;
    output.size(program, &size);
    std::string bytes(size, '\0');
    output.copy(program, bytes.data());
    api_.destroy_program(&program);
    expect(compiled, bytes);
    return bytes;
  }

 private:
  Nvrtc api_;
  Words options_;
};

/// Fetches the bytes, as the peer does, of what must have been a miss.
void take_new(const Client& client, const Result<Artifact>& artifact) {
  expect(!artifact->cached, "a new kernel was a hit");
  client.bytes(artifact->handle).value();
}

template <class Work>
void share_out(const Words& sources, std::size_t threads, const Work& work) {
  std::atomic<std::size_t> next = 0;
  const auto take_turns = [&] {
    for (std::size_t i = next++; i < sources.size(); i = next++) work(sources[i]);
  };
  std::vector<std::future<void>> helpers(threads - 1);
  for (auto& helper : helpers) helper = std::async(std::launch::async, take_turns);
  take_turns();
  for (auto& helper : helpers) helper.get();
}

}  // namespace

void new_kernels(const Words& words) {
  const std::string source = read_file(words.at(1)).value();
  const std::size_t rounds = std::stoul(words.at(2));
  Words sources(std::stoul(words.at(3)));
  const std::size_t threads = std::stoul(words.at(4));
  const Words options(words.begin() + 5, words.end());
  const BareNvrtc nvrtc{words.at(0), options};
  const Client client;
  const auto by_nvrtc = [&](const std::string& text) { nvrtc.cubin(text); };
  const auto by_kiln = [&](const std::string& text) {
    take_new(client, client.compile({.source = text, .options = options}));
  };

  std::size_t serial = first_serial;
  by_nvrtc(numbered(source, serial));
  by_kiln(numbered(source, serial));
  for (std::size_t round = 0; round < rounds; ++round) {
    for (std::string& text : sources) text = numbered(source, ++serial);
    time("nvrtc", [&] { share_out(sources, threads, by_nvrtc); });
    time("kiln", [&] { share_out(sources, threads, by_kiln); });
  }
}

void new_functions(const Words& words) {
  const Words options{"-arch=sm_90"};
  const Words names{"sum<256>"};
  const std::string function = "__device__ float transform(float x) { return x * x + SERIAL; }";
  const BareNvrtc nvrtc{words.at(0), options};
  const Client client;
  const auto kernel = client.compile(
      {.source = example::cub_sum, .names = names, .options = options, .emit = Kind::ltoir});

  nvrtc.cubin(example::cub_sum + numbered(function, 0), names);
  for (std::size_t round = 0; round < std::stoul(words.at(1)); ++round) {
    const std::string text = numbered(function, first_serial + round);
    time("nvrtc", [&] { nvrtc.cubin(example::cub_sum + text, names); });
    time("kiln", [&] {
      const auto part = client.compile({.source = text, .options = options, .emit = Kind::ltoir});
      take_new(client, client.link({.inputs = {*kernel, *part}, .options = options}));
    });
  }
}

}  // namespace kiln::probe
