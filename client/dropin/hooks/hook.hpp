#pragma once

#include <array>
#include <string_view>
#include <utility>
#include <vector>

#include "client/dropin/common/loaded_image.hpp"

namespace kiln::dropin {

/// How many libraries can be attached at once. Each has a slot, and each slot has its own copy of
/// every hook, which is how a call tells which library it was meant for.
constexpr std::size_t slot_count = 16;

/// Makes the library in that slot the one that `RealLibrary::of_caller` gives on this thread.
void enter_slot(std::size_t slot);

/// One of the drop-ins' functions, to be called in place of NVIDIA's of that name.
struct Hook {
  std::string_view name;
  std::array<Address, slot_count> by_slot;
};

template <auto Function, std::size_t Slot, class... Arguments>
auto call_in_slot(Arguments... arguments) {
  enter_slot(Slot);
  return Function(arguments...);
}

template <auto Function, class Status, class... Arguments, std::size_t... Slots>
Hook make_hook(std::string_view name, Status (*)(Arguments...), std::index_sequence<Slots...>) {
  return {name, {reinterpret_cast<Address>(&call_in_slot<Function, Slots, Arguments...>)...}};
}

#define KILN_HOOK(name) make_hook<name>(#name, name, std::make_index_sequence<slot_count>{})

/// Only the functions whose answer Kiln can change. Those that report a version or targets are
/// among them only with KILN_TOOLKIT, since programs ask `dladdr` where such a function lies.
std::vector<Hook> nvrtc_hooks();
std::vector<Hook> nvjitlink_hooks();

}  // namespace kiln::dropin
