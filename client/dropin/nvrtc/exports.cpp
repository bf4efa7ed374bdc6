// NVRTC's interface. A call goes to the real library unless it concerns a compile that the service
// did, so that arguments are judged by NVRTC itself.

#include "client/dropin/nvrtc/exports.hpp"

#include "client/dropin/nvrtc/program.hpp"
#include "client/dropin/shim/side_table.hpp"

using namespace kiln::dropin;

namespace {

using Programs = SideTable<Program>;
using Output = std::string Outputs::*;

const Outputs* served(nvrtcProgram handle) {
  const Program* program = Programs::find(handle);
  return program ? program->served() : nullptr;
}

nvrtcResult get_size(const RealLibrary& library, const char* name, Output output,
                     nvrtcProgram program, size_t* size) {
  const Outputs* outputs = served(program);
  if (!outputs || !size) return real_nvrtc(library, name, program, size);
  *size = (outputs->*output).size();
  return NVRTC_SUCCESS;
}

nvrtcResult get(const RealLibrary& library, const char* name, Output output, nvrtcProgram program,
                char* bytes) {
  const Outputs* outputs = served(program);
  if (!outputs || !bytes) return real_nvrtc(library, name, program, bytes);
  std::ranges::copy(outputs->*output, bytes);
  return NVRTC_SUCCESS;
}

}  // namespace

// NOLINTBEGIN(bugprone-reserved-identifier, readability-inconsistent-declaration-parameter-name)
extern "C" {

nvrtcResult nvrtcVersion(int* major, int* minor) {
  const RealLibrary& library = RealLibrary::of_caller();
  const nvrtcResult status = real_nvrtc(library, __func__, major, minor);
  if (status != NVRTC_SUCCESS) return status;
  const kiln::Version version = reported_version(library);
  *major = static_cast<int>(version.major);
  *minor = static_cast<int>(version.minor);
  return status;
}

nvrtcResult nvrtcGetNumSupportedArchs(int* count) {
  const RealLibrary& library = RealLibrary::of_caller();
  if (!count || !chosen_toolkit(library)) return real_nvrtc(library, __func__, count);
  *count = static_cast<int>(chosen_toolkit(library)->architectures.size());
  return NVRTC_SUCCESS;
}

nvrtcResult nvrtcGetSupportedArchs(int* architectures) {
  const RealLibrary& library = RealLibrary::of_caller();
  if (!architectures || !chosen_toolkit(library)) {
    return real_nvrtc(library, __func__, architectures);
  }
  std::ranges::copy(chosen_toolkit(library)->architectures, architectures);
  return NVRTC_SUCCESS;
}

const char* nvrtcGetErrorString(nvrtcResult result) {
  return RealLibrary::of_caller().call(__func__, "NVRTC is missing", result);
}

nvrtcResult nvrtcCreateProgram(nvrtcProgram* program, const char* source, const char* name,
                               int header_count, const char* const* headers,
                               const char* const* header_names) {
  const RealLibrary& library = RealLibrary::of_caller();
  const nvrtcResult status =
      real_nvrtc(library, __func__, program, source, name, header_count, headers, header_names);
  if (status == NVRTC_SUCCESS) {
    Programs::add(*program, library, source, name, header_count, headers, header_names);
  }
  return status;
}

nvrtcResult nvrtcDestroyProgram(nvrtcProgram* program) {
  const RealLibrary& library = Programs::library_of(program ? *program : nullptr);
  if (program) Programs::remove(*program);
  return real_nvrtc(library, __func__, program);
}

nvrtcResult nvrtcAddNameExpression(nvrtcProgram handle, const char* expression) {
  if (expression && served(handle)) return NVRTC_ERROR_NO_NAME_EXPRESSIONS_AFTER_COMPILATION;
  const nvrtcResult status = real_nvrtc(Programs::library_of(handle), __func__, handle, expression);
  Program* program = Programs::find(handle);
  if (program && status == NVRTC_SUCCESS) program->add_name(expression);
  return status;
}

nvrtcResult nvrtcSetFlowCallback(nvrtcProgram handle, Program::FlowCallback callback,
                                 void* payload) {
  const nvrtcResult status =
      real_nvrtc(Programs::library_of(handle), __func__, handle, callback, payload);
  Program* program = Programs::find(handle);
  if (program && status == NVRTC_SUCCESS) program->set_flow_callback(callback, payload);
  return status;
}

nvrtcResult nvrtcCompileProgram(nvrtcProgram handle, int option_count, const char* const* options) {
  if (Program* program = Programs::find(handle)) program->compile(option_count, options);
  const Outputs* outputs = served(handle);
  return outputs
             ? outputs->status
             : real_nvrtc(Programs::library_of(handle), __func__, handle, option_count, options);
}

nvrtcResult nvrtcGetLoweredName(nvrtcProgram program, const char* expression,
                                const char** lowered) {
  const Outputs* outputs = served(program);
  if (!outputs || outputs->status != NVRTC_SUCCESS) {
    return real_nvrtc(Programs::library_of(program), __func__, program, expression, lowered);
  }
  if (!expression || !lowered) return NVRTC_ERROR_INVALID_INPUT;
  const auto found = outputs->names.find(expression);
  if (found == outputs->names.end()) return NVRTC_ERROR_NAME_EXPRESSION_NOT_VALID;
  *lowered = found->second.c_str();
  return NVRTC_SUCCESS;
}

#define KILN_GETTERS(what, output)                                                             \
  nvrtcResult nvrtcGet##what##Size(nvrtcProgram program, size_t* size) {                       \
    return get_size(Programs::library_of(program), __func__, &Outputs::output, program, size); \
  }                                                                                            \
  nvrtcResult nvrtcGet##what(nvrtcProgram program, char* bytes) {                              \
    return get(Programs::library_of(program), __func__, &Outputs::output, program, bytes);     \
  }

KILN_GETTERS(ProgramLog, log)
KILN_GETTERS(PTX, ptx)
KILN_GETTERS(CUBIN, cubin)
KILN_GETTERS(LTOIR, ltoir)
KILN_GETTERS(NVVM, ltoir)
KILN_GETTERS(OptiXIR, optixir)

// For a served compile, the real library rightly reports no Tile IR and no precompiled header.

nvrtcResult nvrtcGetTileIRSize(nvrtcProgram program, size_t* size) {
  return real_nvrtc(Programs::library_of(program), __func__, program, size);
}

nvrtcResult nvrtcGetTileIR(nvrtcProgram program, char* bytes) {
  return real_nvrtc(Programs::library_of(program), __func__, program, bytes);
}

nvrtcResult nvrtcGetPCHCreateStatus(nvrtcProgram program) {
  return real_nvrtc(Programs::library_of(program), __func__, program);
}

nvrtcResult nvrtcGetPCHHeapSizeRequired(nvrtcProgram program, size_t* size) {
  return real_nvrtc(Programs::library_of(program), __func__, program, size);
}

nvrtcResult nvrtcGetPCHHeapSize(size_t* size) {
  return real_nvrtc(RealLibrary::of_caller(), __func__, size);
}

nvrtcResult nvrtcSetPCHHeapSize(size_t size) {
  return real_nvrtc(RealLibrary::of_caller(), __func__, size);
}

nvrtcResult nvrtcInstallBundledHeaders(const char* path, unsigned flags, const char** log) {
  return real_nvrtc(RealLibrary::of_caller(), __func__, path, flags, log);
}

nvrtcResult nvrtcRemoveBundledHeaders(const char* path, const char** log) {
  return real_nvrtc(RealLibrary::of_caller(), __func__, path, log);
}

// Only the newest headers have the type of `info`, so the C++ name must differ from theirs.
nvrtcResult get_bundled_headers_info(void* info,
                                     const char** log) asm("nvrtcGetBundledHeadersInfo");
nvrtcResult get_bundled_headers_info(void* info, const char** log) {
  return real_nvrtc(RealLibrary::of_caller(), "nvrtcGetBundledHeadersInfo", info, log);
}

KILN_PASS_ON(__nvrtcCPEx)
KILN_PASS_ON(__nvrtcNvvmHandle)

}  // extern "C"
// NOLINTEND(bugprone-reserved-identifier, readability-inconsistent-declaration-parameter-name)
