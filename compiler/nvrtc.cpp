#include "compiler/nvrtc.hpp"

#include "core/base/text.hpp"
#include "core/base/try.hpp"
#include "core/system/shared_library.hpp"
#include "core/toolkit/library_kind.hpp"

namespace kiln {

Result<Nvrtc> Nvrtc::load(const std::string& library, const std::string& builtins) {
  Nvrtc nvrtc;
  // NVRTC opens its builtins by soname at the first compile, and so gets the ones loaded here.
  Result<SharedLibrary> loaded;
  for (const std::string& path : {builtins, library}) {
    if (path.empty()) continue;
    loaded = SharedLibrary::open(path);
    if (!loaded) return loaded.error();
    nvrtc.identity += KILN_TRY(library_identity(loaded->build_id(), loaded->path()));
  }
  nvrtc.build_id = loaded->build_id();

  std::vector<std::string> missing;
  const auto bind = [&](const std::string& name, auto& function) {
    if (!loaded->find(name.c_str(), function)) missing.push_back(name);
  };
  const auto bind_getter = [&](std::string_view output, Getter& getter) {
    bind(fmt::format("nvrtcGet{}Size", output), getter.size);
    bind(fmt::format("nvrtcGet{}", output), getter.copy);
  };
  decltype(&nvrtcGetNumSupportedArchs) count_architectures = nullptr;
  decltype(&nvrtcGetSupportedArchs) list_architectures = nullptr;
  nvrtc.version =
      library_version(nvidia::nvrtc, [&](auto name) { return loaded->address_of(name); });
  if (!nvrtc.version) missing.emplace_back("nvrtcVersion");
  bind("nvrtcGetNumSupportedArchs", count_architectures);
  bind("nvrtcGetSupportedArchs", list_architectures);
  bind("nvrtcGetErrorString", nvrtc.error_string);
  bind("nvrtcCreateProgram", nvrtc.create_program);
  bind("nvrtcDestroyProgram", nvrtc.destroy_program);
  bind("nvrtcAddNameExpression", nvrtc.add_name_expression);
  bind("nvrtcCompileProgram", nvrtc.compile_program);
  bind("nvrtcGetLoweredName", nvrtc.lowered_name);
  bind_getter("ProgramLog", nvrtc.log);
  bind_getter("CUBIN", nvrtc.cubin);
  bind_getter("PTX", nvrtc.ptx);
  bind_getter("LTOIR", nvrtc.ltoir);
  bind_getter("OptiXIR", nvrtc.optixir);
  if (!missing.empty()) {
    return Error{ErrorCode::no_toolkit, fmt::format("{} lacks {}; Kiln needs NVRTC 12.0 or later",
                                                    quote(library), join(missing, ", "))};
  }

  loaded->find("nvrtcGetTileIRSize", nvrtc.tile_ir_size);
  loaded->find("nvrtcSetPCHHeapSize", nvrtc.set_pch_heap_size);
  loaded->find("nvrtcGetPCHCreateStatus", nvrtc.pch_create_status);
  loaded->find("nvrtcInstallBundledHeaders", nvrtc.install_bundled_headers);

  int count = 0;
  count_architectures(&count);
  std::vector<int> numbers(count);
  list_architectures(numbers.data());
  nvrtc.architectures.assign(numbers.begin(), numbers.end());
  return nvrtc;
}

}  // namespace kiln
