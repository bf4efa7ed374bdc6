#include "kiln/launch_attributes.hpp"

#include "client/gpu/state.hpp"

namespace kiln {

struct LaunchAttributes::List {
  std::vector<CUlaunchAttribute> attributes;
};

void set_attribute(std::vector<CUlaunchAttribute>& attributes, const CUlaunchAttribute& attribute) {
  std::erase_if(attributes, [&](const CUlaunchAttribute& old) { return old.id == attribute.id; });
  attributes.push_back(attribute);
}

LaunchAttributes LaunchAttributes::programmatic_dependent_launch(bool allowed) const {
  return raw({.id = CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_STREAM_SERIALIZATION,
              .value = {.programmaticStreamSerializationAllowed = allowed ? 1 : 0}});
}

LaunchAttributes LaunchAttributes::priority(int value) const {
  return raw({.id = CU_LAUNCH_ATTRIBUTE_PRIORITY, .value = {.priority = value}});
}

LaunchAttributes LaunchAttributes::raw(const CUlaunchAttribute& attribute) const {
  auto list = std::make_shared<List>(list_ ? *list_ : List{});
  set_attribute(list->attributes, attribute);
  LaunchAttributes copy;
  copy.list_ = std::move(list);
  return copy;
}

Kernel Kernel::with(const LaunchAttributes& attributes) const {
  if (!attributes.list_) return *this;
  auto copy = std::make_shared<State>(*state_);
  if (!copy->origin) copy->origin = state_;
  for (const auto& each : attributes.list_->attributes) set_attribute(copy->attributes, each);
  return Kernel{std::move(copy)};
}

}  // namespace kiln
