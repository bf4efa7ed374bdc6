#include "service/worker/toolkit.hpp"

#include <boost/hana/functional/overload.hpp>

#include "compiler/stand_ins.hpp"
#include "core/base/text.hpp"
#include "core/base/try.hpp"
#include "core/toolkit/packages.hpp"

namespace kiln::worker {
namespace {

/// A constant of every fingerprint: the digest of release 0.2.0's stand-in headers. Removing it
/// would change every key.
constexpr std::string_view former_stand_ins =
    "9d99f58d7543654ef767f7dc367daae242d8551e2174f4b01b33696f41551b55";

std::vector<std::string> missing_libraries(const ToolkitFiles& files, Version version) {
  const std::string& present = files.nvrtc.empty() ? files.linker.nvjitlink : files.nvrtc;
  std::vector<std::string> problems;
  for (const auto& [part, path] : {std::pair{parts::nvrtc, files.nvrtc},
                                   {parts::nvjitlink, files.linker.nvjitlink},
                                   {parts::nvfatbin, files.linker.nvfatbin},
                                   {parts::device_runtime, files.linker.device_runtime}}) {
    if (path.empty()) problems.push_back(missing_part(part, present, version));
  }
  return problems;
}

}  // namespace

Result<Toolkit> Toolkit::load(const ToolkitFiles& files) {
  auto headers = KILN_TRY(HeaderPack::read(files.include_directories));
  Toolkit toolkit{{std::move(headers), HeaderPack{stand_in_headers()}}};

  auto& [packs, compiler, linker, info] = toolkit;
  for (const auto& loaded : {compiler.load(files, packs, info), linker.load(files, info)}) {
    if (!loaded) info.problems.push_back(to_string(loaded.error()));
  }
  if (!info.nvrtc.version && !info.nvjitlink.version) {
    return Error{ErrorCode::no_toolkit, join(info.problems, "; ")};
  }
  info.directory = files.directory;
  info.version = info.nvrtc.version ? info.nvrtc.version : info.nvjitlink.version;
  std::ranges::move(missing_libraries(files, info.version), std::back_inserter(info.problems));
  info.fingerprint = KeyBuilder{}
                         .add("nvrtc", compiler.fingerprint())
                         .add("linker", linker.fingerprint())
                         .add("headers", packs.toolkit.digest())
                         .add("stand-ins", from_hex(former_stand_ins).value())
                         .finish<Fingerprint>();
  return toolkit;
}

JobReply Toolkit::run(const Job& job, const HeaderSource& source, Descriptor pch) const {
  const auto run_tool = boost::hana::overload(
      [&](const CompileJob& each) { return compiler.run(each, packs, source, std::move(pch)); },
      [&](const LinkJob& each) { return linker.run(each, packs); });
  return std::visit(run_tool, job);
}

}  // namespace kiln::worker
