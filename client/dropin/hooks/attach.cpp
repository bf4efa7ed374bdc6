#include "client/dropin/hooks/attach.hpp"

#include <atomic>
#include <map>
#include <memory>

#include "client/dropin/common/tally.hpp"
#include "client/dropin/hooks/hook.hpp"
#include "client/dropin/hooks/redirect.hpp"
#include "client/dropin/shim/real_library.hpp"
#include "core/base/text.hpp"
#include "core/system/shared_library.hpp"

namespace kiln::dropin {
namespace {

/// Never destroyed: a request for the library may be under way after the program has unloaded it.
struct Attached {
  Address base;
  std::string loaded_as;
  RealLibrary library;
};

constinit std::array<std::atomic<const Attached*>, slot_count> slots{};
constinit thread_local const RealLibrary* called_library = nullptr;

/// Whether the library that had the slot was unloaded, perhaps to make room for the newcomer.
bool is_free(const Attached* holder, const Attached& newcomer) {
  if (!holder || holder->base == newcomer.base) return true;
  bool is_loaded = false;
  for_each_image([&](const LoadedImage& image) {
    is_loaded = is_loaded || (image.base() == holder->base && image.path() == holder->loaded_as);
  });
  return !is_loaded;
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
RealLibrary real_library(const Library& kind, const LoadedImage& image,
                         std::span<const ExportedFunction> functions) {
  std::map<std::string, Address, std::less<>> addresses;
  for (const ExportedFunction& function : functions) {
    addresses.emplace(function.name, function.address);
  }
  return {kind, std::filesystem::canonical(image.path()), build_id_at(image.base(), image.path()),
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

/// Such a drop-in asks the service itself, and needs the real functions to fall back on.
bool has_dropin_for(std::string_view symbol_version) {
  bool found = false;
  for_each_image([&](const LoadedImage& image) {
    found = found || (image.symbol_version() == symbol_version && is_dropin(image.path()));
  });
  return found;
}

Result<void> attach(const Library& kind, const LoadedImage& image) {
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

void enter_slot(std::size_t slot) {
  called_library = &slots[slot].load()->library;
}

const RealLibrary& RealLibrary::of_caller(const void* /*address*/) {
  return *called_library;
}

}  // namespace kiln::dropin

void kiln_attach(const kiln::dropin::LoadedImage* library) noexcept try {
  using namespace kiln::dropin;
  const std::string_view version = library->symbol_version();
  if (is_dropin(library->path())) return;
  const Library& kind = version.starts_with("libnvrtc.") ? nvrtc : nvjitlink;
  const std::string name = fmt::format("{} {}", kind.title, kiln::quote(library->path()));
  const std::string tally = variable(tally_variable);
  const auto attached = has_dropin_for(version) ? kiln::Result<void>{} : attach(kind, *library);
  if (attached) {
    add_to_tally(tally, Event::loaded, name);
  } else {
    add_to_tally(tally, Event::unreached,
                 fmt::format("cannot attach to {}: {}", name, attached.error().message));
  }
} catch (const std::exception& fault) {
  kiln::dropin::tell(fault.what());
}
