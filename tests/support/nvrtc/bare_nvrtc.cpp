#include "tests/support/nvrtc/bare_nvrtc.hpp"

#include <boost/algorithm/string/replace.hpp>
#include <regex>

#include "client/session/session.hpp"
#include "compiler/nvrtc.hpp"
#include "core/base/text.hpp"
#include "core/binary/elf.hpp"
#include "core/options/compile_options.hpp"
#include "core/source/paths.hpp"
#include "service/toolkits/toolkit_search.hpp"
#include "tests/support/machine_code.hpp"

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

Words toolkit_includes() {
  Words words;
  for (const std::string& directory : toolkit().include_directories) {
    words.insert(words.end(), {"-I" + directory, fmt::format("-I{}/cccl", directory)});
  }
  return words;
}

std::string with_neutral_toolkit(std::string log) {
  for (const std::string& directory : toolkit().include_directories) {
    boost::replace_all(log, directory, neutral::toolkit);
  }
  return log;
}

BareResult compile_bare(const CompileRequest& request,
                        const std::vector<protocol::NamedHeader>& headers) {
  Words words = request.options;
  if (!names_architecture(words)) words.emplace_back("-arch=sm_90");
  if (bare_version() >= Version{12, 9}) words.emplace_back("--no-cache");
  std::ranges::move(toolkit_includes(), std::back_inserter(words));
  std::vector<const char*> options;
  options.reserve(words.size());
  for (const std::string& word : words) options.push_back(word.c_str());

  std::vector<const char*> header_names;
  std::vector<const char*> header_texts;
  for (const auto& [name, text] : headers) {
    header_names.push_back(name.c_str());
    header_texts.push_back(text.c_str());
  }

  nvrtcProgram program = nullptr;
  nvrtc().create_program(&program, request.source.c_str(), request.path.c_str(),
                         static_cast<int>(headers.size()), header_texts.data(),
                         header_names.data());
  for (const std::string& name : request.names) nvrtc().add_name_expression(program, name.c_str());
  BareResult result;
  result.succeeded = nvrtc().compile_program(program, static_cast<int>(options.size()),
                                             options.data()) == NVRTC_SUCCESS;
  result.log = fetch_text(nvrtc().log, program);
  result.bytes =
      request.emit == Kind::ptx ? fetch_text(nvrtc().ptx, program) : fetch(nvrtc().cubin, program);
  for (const std::string& name : request.names) {
    const char* lowered = nullptr;
    nvrtc().lowered_name(program, name.c_str(), &lowered);
    if (lowered) result.names.emplace(name, lowered);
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

PrecompiledHeaderUse Kiln::header_use(const CompileRequest& request) const {
  ClientSettings settings = service.settings();
  settings.arch = "sm_90";
  return Session{settings}.explain(request).value().precompiled_header.value();
}

bool Kiln::starts_from_header(const CompileRequest& request) const {
  const PrecompiledHeaderUse use = header_use(request);
  UNSCOPED_INFO(use.reason);
  return use.used && use.reason.empty();
}

void Kiln::offer_prefix(const CompileRequest& request) const {
  REQUIRE(eventually([&] {
    const CompileRequest variant = variant_of(request);
    const std::string reason = header_use(variant).reason;
    const bool is_lacking = reason == "its prefix has no header yet";
    if (is_lacking) std::ignore = compile(variant);
    return !is_lacking && reason != "its header is being made";
  }));
}

void Kiln::precompile(const CompileRequest& request) const {
  offer_prefix(request);
  const CompileRequest variant = variant_of(request);
  compile(variant).value();
  REQUIRE(starts_from_header(variant));
}

CompileRequest variant_of(CompileRequest request) {
  static int variants = 0;
  request.source += fmt::format("// {}\n", ++variants);
  return request;
}

std::string storing(std::string_view expression, std::string_view lines) {
  return fmt::format("{}extern \"C\" __global__ void k(int* p) {{ *p = {}; }}\n", lines,
                     expression);
}

}  // namespace kiln::test
