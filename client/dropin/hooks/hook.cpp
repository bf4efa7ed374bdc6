#include "client/dropin/hooks/hook.hpp"

#include "client/dropin/common/places.hpp"
#include "client/dropin/nvjitlink/exports.hpp"
#include "client/dropin/nvrtc/exports.hpp"

namespace kiln::dropin {

std::vector<Hook> nvrtc_hooks() {
  std::vector hooks{
      KILN_HOOK(nvrtcCreateProgram),
      KILN_HOOK(nvrtcDestroyProgram),
      KILN_HOOK(nvrtcAddNameExpression),
      KILN_HOOK(nvrtcSetFlowCallback),
      KILN_HOOK(nvrtcCompileProgram),
      KILN_HOOK(nvrtcGetLoweredName),
      KILN_HOOK(nvrtcGetProgramLog),
      KILN_HOOK(nvrtcGetProgramLogSize),
      KILN_HOOK(nvrtcGetPTX),
      KILN_HOOK(nvrtcGetPTXSize),
      KILN_HOOK(nvrtcGetCUBIN),
      KILN_HOOK(nvrtcGetCUBINSize),
      KILN_HOOK(nvrtcGetLTOIR),
      KILN_HOOK(nvrtcGetLTOIRSize),
      KILN_HOOK(nvrtcGetNVVM),
      KILN_HOOK(nvrtcGetNVVMSize),
      KILN_HOOK(nvrtcGetOptiXIR),
      KILN_HOOK(nvrtcGetOptiXIRSize),
  };
  if (!variable("KILN_TOOLKIT").empty()) {
    hooks.insert(hooks.end(), {KILN_HOOK(nvrtcVersion), KILN_HOOK(nvrtcGetNumSupportedArchs),
                               KILN_HOOK(nvrtcGetSupportedArchs)});
  }
  return hooks;
}

std::vector<Hook> nvjitlink_hooks() {
  std::vector hooks{
      KILN_HOOK(nvJitLinkCreate),
      KILN_HOOK(nvJitLinkDestroy),
      KILN_HOOK(nvJitLinkAddData),
      KILN_HOOK(nvJitLinkAddFile),
      KILN_HOOK(nvJitLinkComplete),
      KILN_HOOK(nvJitLinkGetLinkedCubin),
      KILN_HOOK(nvJitLinkGetLinkedCubinSize),
      KILN_HOOK(nvJitLinkGetLinkedPtx),
      KILN_HOOK(nvJitLinkGetLinkedPtxSize),
      KILN_HOOK(nvJitLinkGetLinkedLTOIR),
      KILN_HOOK(nvJitLinkGetLinkedLTOIRSize),
  };
  if (!variable("KILN_TOOLKIT").empty()) hooks.push_back(KILN_HOOK(nvJitLinkVersion));
  return hooks;
}

}  // namespace kiln::dropin
