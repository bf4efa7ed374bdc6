#include "tests/compiler/bare_nvrtc.hpp"

#include <regex>

#include "compiler/nvrtc.hpp"
#include "core/compile_options.hpp"
#include "core/elf.hpp"
#include "core/text.hpp"
#include "service/toolkit_search.hpp"

namespace kiln::test {
namespace {

const worker::ToolkitFiles& toolkit() {
  static const auto files = find_toolkit(toolkit_directory()).value();
  return files;
}

const Nvrtc& nvrtc() {
  static const Nvrtc library = Nvrtc::load(toolkit().nvrtc, toolkit().builtins).value();
  return library;
}

std::string fetch(const Nvrtc::Getter& getter, nvrtcProgram program) {
  std::size_t size = 0;
  getter.size(program, &size);
  std::string bytes(size, '\0');
  getter.copy(program, bytes.data());
  return bytes;
}

std::string fetch_text(const Nvrtc::Getter& getter, nvrtcProgram program) {
  const std::string text = fetch(getter, program);
  return text.substr(0, text.find('\0'));
}

}  // namespace

BareResult compile_bare(const CompileRequest& request) {
  Words words = request.options;
  if (!names_architecture(words)) words.emplace_back("-arch=sm_90");
  words.insert(words.end(), {"--no-cache", "--frandom-seed=0"});
  for (const std::string& directory : toolkit().include_directories) {
    words.insert(words.end(), {"-I" + directory, concat("-I", directory, "/cccl")});
  }
  std::vector<const char*> options;
  options.reserve(words.size());
  for (const std::string& word : words) options.push_back(word.c_str());

  nvrtcProgram program = nullptr;
  nvrtc().create_program(&program, request.source.c_str(), request.path.c_str(), 0, nullptr,
                         nullptr);
  for (const std::string& name : request.names) nvrtc().add_name_expression(program, name.c_str());
  BareResult result;
  result.succeeded = nvrtc().compile_program(program, static_cast<int>(options.size()),
                                             options.data()) == NVRTC_SUCCESS;
  result.log = fetch_text(nvrtc().log, program);
  result.bytes =
      request.emit == Kind::ptx ? fetch_text(nvrtc().ptx, program) : fetch(nvrtc().cubin, program);
  for (const std::string& name : request.names) {
    const char* lowered = "";
    nvrtc().lowered_name(program, name.c_str(), &lowered);
    result.names.emplace(name, lowered);
  }
  nvrtc().destroy_program(&program);
  return result;
}

Version bare_version() {
  return nvrtc().version;
}

std::map<std::string, std::string> code_of(const std::string& cubin) {
  auto code = machine_code(read_cubin(cubin).value());
  REQUIRE_FALSE(code.empty());
  return code;
}

Client Kiln::newcomer() const {
  ClientSettings settings = service.settings();
  settings.arch = "sm_90";
  return Client{settings};
}

Result<Artifact> Kiln::compile(const CompileRequest& request) const {
  return newcomer().compile(request);
}

std::string Kiln::bytes(const Result<Artifact>& artifact) const {
  return newcomer().bytes(artifact.value().handle).value();
}

int Kiln::stored_number(CompileRequest request) const {
  request.emit = Kind::ptx;
  const std::string ptx = bytes(compile(request));
  std::smatch match;
  INFO(ptx);
  REQUIRE(std::regex_search(ptx, match, std::regex{R"((?:%r\d+|\]), (\d+);)"}));
  return std::stoi(match[1]);
}

void Kiln::precompile(CompileRequest request) const {
  static int variants = 0;
  const auto compile_variant = [&] {
    request.source += concat("// ", ++variants, '\n');
    compile(request).value();
  };
  const std::uint64_t made = service.stat("pch_made");
  const std::uint64_t used = service.stat("pch_used");
  compile_variant();
  compile_variant();
  REQUIRE(eventually([&] { return service.stat("pch_made") > made; }));
  compile_variant();
  REQUIRE(service.stat("pch_used") > used);
}

std::string storing(std::string_view expression, std::string_view lines) {
  return concat(lines, "extern \"C\" __global__ void k(int* p) { *p = ", expression, "; }\n");
}

}  // namespace kiln::test
