#include "client/gpu/loaded_libraries.hpp"

#include "client/gpu/state.hpp"

namespace kiln {

Result<Library> LoadedLibraries::load(const Handle& handle, const Load& load_anew) {
  if (auto recent = recent_.find(handle)) return *std::move(recent);
  const std::shared_ptr<Slot> slot = slot_of(handle);
  const std::scoped_lock lock{slot->loading};
  auto state = slot->library.lock();
  if (!state) {
    const auto loaded = load_anew();
    if (!loaded) return loaded.error();
    slot->library = state = *loaded;
  }
  constexpr std::size_t entry_bytes = 1024;
  recent_.put(handle, Library{state}, entry_bytes + state->code_bytes());
  return Library{std::move(state)};
}

std::shared_ptr<LoadedLibraries::Slot> LoadedLibraries::slot_of(const Handle& handle) {
  const std::scoped_lock lock{mutex_};
  // Slots of unloaded libraries are dropped each time that their number has doubled.
  if (slots_.size() > 2 * slots_after_sweep_) {
    std::erase_if(slots_, [](const auto& entry) {
      if (entry.second.use_count() > 1) return false;
      const std::scoped_lock unused{entry.second->loading};
      return entry.second->library.expired();
    });
    slots_after_sweep_ = slots_.size();
  }
  auto& slot = slots_[handle];
  if (!slot) slot = std::make_shared<Slot>();
  return slot;
}

}  // namespace kiln
