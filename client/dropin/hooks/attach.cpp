#include "client/dropin/hooks/attach.hpp"

#include <atomic>
#include <map>
#include <memory>

#include "client/dropin/common/event_log.hpp"
#include "client/dropin/hooks/redirect.hpp"
#include "client/dropin/nvjitlink/exports.hpp"
#include "client/dropin/nvrtc/exports.hpp"
#include "client/dropin/shim/real_library.hpp"
#include "core/base/text.hpp"
#include "core/system/shared_library.hpp"

namespace kiln::dropin {
namespace {

/// How many libraries can be attached at once. Each has a slot, and each slot has its own copy of
/// every hook, which is how a call tells which library it was meant for.
constexpr std::size_t slot_count = 16;

/// A library in a slot. Never destroyed: a request may outlast its `dlclose`.
struct Attached {
  Address base;
  std::string loaded_as;
  RealLibrary library;
};

constinit std::array<std::atomic<const Attached*>, slot_count> slots{};
constinit thread_local const RealLibrary* called_library = nullptr;

/// One of the drop-ins' functions, to be called in place of NVIDIA's of that name.
struct Hook {
  std::string_view name;
  std::array<Address, slot_count> by_slot;
};

template <auto Function, std::size_t Slot, class... Arguments>
auto call_in_slot(Arguments... arguments) {
  called_library = &slots[Slot].load()->library;
  return Function(arguments...);
}

template <auto Function, class Status, class... Arguments, std::size_t... Slots>
Hook make_hook(std::string_view name, Status (*)(Arguments...), std::index_sequence<Slots...>) {
  return {name, {reinterpret_cast<Address>(&call_in_slot<Function, Slots, Arguments...>)...}};
}

#define KILN_HOOK(name) make_hook<name>(#name, name, std::make_index_sequence<slot_count>{})
#define KILN_HOOK_WITH_SIZE(name) KILN_HOOK(name), KILN_HOOK(name##Size)

// The functions whose answer Kiln can change. Functions that report a version or targets are
// hooked only with KILN_TOOLKIT, since programs pass them to `dladdr` to find the toolkit.
std::vector<Hook> nvrtc_hooks() {
  std::vector hooks{
      KILN_HOOK(nvrtcCreateProgram),           KILN_HOOK(nvrtcDestroyProgram),
      KILN_HOOK(nvrtcAddNameExpression),       KILN_HOOK(nvrtcSetFlowCallback),
      KILN_HOOK(nvrtcCompileProgram),          KILN_HOOK(nvrtcGetLoweredName),
      KILN_HOOK_WITH_SIZE(nvrtcGetProgramLog), KILN_HOOK_WITH_SIZE(nvrtcGetPTX),
      KILN_HOOK_WITH_SIZE(nvrtcGetCUBIN),      KILN_HOOK_WITH_SIZE(nvrtcGetLTOIR),
      KILN_HOOK_WITH_SIZE(nvrtcGetNVVM),       KILN_HOOK_WITH_SIZE(nvrtcGetOptiXIR),
  };
  if (!environment_variable("KILN_TOOLKIT").empty()) {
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
      KILN_HOOK_WITH_SIZE(nvJitLinkGetLinkedCubin),
      KILN_HOOK_WITH_SIZE(nvJitLinkGetLinkedPtx),
      KILN_HOOK_WITH_SIZE(nvJitLinkGetLinkedLTOIR),
  };
  if (!environment_variable("KILN_TOOLKIT").empty()) hooks.push_back(KILN_HOOK(nvJitLinkVersion));
  return hooks;
}

/// Whether the library that had the slot was unloaded, perhaps to make room for the newcomer.
bool is_free(const Attached* holder, const Attached& newcomer) {
  if (!holder || holder->base == newcomer.base) return true;
  return !find_image([&](const LoadedImage& image) {
    return image.base() == holder->base && image.path() == holder->loaded_as;
  });
}

std::optional<std::size_t> take_slot(std::unique_ptr<Attached> newcomer) {
  for (std::size_t slot = 0; slot < slots.size(); ++slot) {
    const Attached* holder = slots[slot];
    if (is_free(holder, *newcomer) && slots[slot].compare_exchange_strong(holder, newcomer.get())) {
      std::ignore = newcomer.release();
      return slot;
    }
  }
  return std::nullopt;
}

/// Holds no handle, so that `dlclose` unloads the library as it would have.
RealLibrary real_library(const LibraryKind& kind, const LoadedImage& image,
                         std::span<const ExportedFunction> functions) {
  std::map<std::string, Address, std::less<>> addresses;
  for (const ExportedFunction& function : functions) {
    addresses.emplace(function.name, function.address);
  }
  return {kind, std::filesystem::canonical(image.path()), build_id_of(image),
          [addresses = std::move(addresses)](const char* name) {
            const auto found = addresses.find(name);
            // NOLINTNEXTLINE(performance-no-int-to-ptr): the loader gives addresses as integers.
            return found == addresses.end() ? nullptr : reinterpret_cast<void*>(found->second);
          }};
}

/// "nvJitLinkCreate" for "__nvJitLinkCreate_13_2" too.
std::string_view plain_name(std::string_view name) {
  if (name.starts_with("__")) name.remove_prefix(2);
  return name.substr(0, name.find('_'));
}

/// Whether a drop-in is loaded under this soname. It asks the service itself, and needs the real
/// functions to fall back on.
bool has_dropin_for(std::string_view symbol_version) {
  const auto is_match = [&](const LoadedImage& image) {
    return image.symbol_version() == symbol_version && is_dropin(image.path());
  };
  return find_image(is_match).has_value();
}

Result<void> attach(const LibraryKind& kind, const LoadedImage& image) {
  if (!is_real_library(image.path())) {
    return Error{ErrorCode::unsupported, "it is a toolkit's stub for linking, or has no file"};
  }
  const std::vector<ExportedFunction> functions = exported_functions(image);
  const auto slot = take_slot(
      std::make_unique<Attached>(image.base(), image.path(), real_library(kind, image, functions)));
  if (!slot) {
    return Error{ErrorCode::too_large,
                 fmt::format("{} such libraries are loaded already", slot_count)};
  }
  const std::vector<Hook> hooks = &kind == &nvrtc ? nvrtc_hooks() : nvjitlink_hooks();
  std::vector<Redirection> redirections;
  for (const ExportedFunction& function : functions) {
    const auto hook = std::ranges::find(hooks, plain_name(function.name), &Hook::name);
    if (hook != hooks.end()) redirections.push_back({function, hook->by_slot.at(*slot)});
  }
  return redirect(image, redirections);
}

}  // namespace

const RealLibrary& RealLibrary::of_caller(const void* /*address*/) {
  return *called_library;
}

}  // namespace kiln::dropin

void kiln_attach(const kiln::LoadedImage* library) noexcept try {
  using namespace kiln;
  using namespace kiln::dropin;
  const std::string_view version = library->symbol_version();
  if (is_dropin(library->path())) return;
  const LibraryKind& kind = version.starts_with("libnvrtc.") ? nvrtc : nvjitlink;
  const std::string name = fmt::format("{} {}", kind.title, quote(library->path()));
  const std::string event_log = environment_variable(event_log_variable);
  const auto attached = has_dropin_for(version) ? Result<void>{} : attach(kind, *library);
  if (attached) {
    log_event(event_log, RunEvent::loaded, name);
  } else {
    log_event(event_log, RunEvent::unreached,
              fmt::format("cannot attach to {}: {}", name, attached.error().message));
  }
} catch (const std::exception& fault) {
  kiln::dropin::warn(fault.what());
}
