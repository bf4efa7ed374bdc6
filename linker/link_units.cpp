#include "linker/link_units.hpp"

#include "core/base/text.hpp"
#include "core/base/try.hpp"
#include "core/binary/inspect.hpp"
#include "core/binary/ltoir.hpp"

namespace kiln {
namespace {

Error in_input(const std::string& name, Error error) {
  error.message = fmt::format("{}: {}", name, error.message);
  return error;
}

}  // namespace

Result<void> LinkUnits::add(const std::string& name, Kind kind, std::string_view bytes) {
  if (kind == Kind::object) {
    const auto object = read_host_object(bytes);
    if (!object) return in_input(name, object.error());
    add_object(name, *object);
  } else if (kind == Kind::library) {
    const auto members = read_static_library(bytes);
    if (!members) return in_input(name, members.error());
    for (const HostObject& member : *members) {
      add_object(fmt::format("{}({})", name, printable(member.name)), member);
    }
  } else if (is_lto_pack(bytes)) {
    auto pack = read_lto_pack(bytes);
    if (!pack) return in_input(name, pack.error());
    for (std::string& module : pack->modules) {
      KILN_TRY(add_module(name, unpacked_.emplace_back(std::move(module))));
    }
  } else {
    return add_module(name, bytes);
  }
  return {};
}

Result<void> LinkUnits::add_module(const std::string& name, std::string_view bytes) {
  const auto record = inspect_binary(bytes);
  if (!record) return in_input(name, record.error());
  units_.push_back({name, record->kind, bytes, forms_of(*record), record->kind == Kind::fatbin});
  return {};
}

void LinkUnits::add_object(const std::string& name, const HostObject& object) {
  if (object.has_finished_code) {
    remarks_ += fmt::format(
        "warning: {} has device code that was built without -rdc, which cannot be linked and is "
        "left out\n",
        name);
  }
  for (const Fatbin& fatbin : object.fatbins) {
    LinkUnit unit{.name = name, .kind = Kind::fatbin, .bytes = fatbin.bytes};
    for (const FatbinEntry& entry : fatbin.entries) unit.forms.push_back(entry.form);
    if (!unit.forms.empty()) units_.push_back(std::move(unit));
  }
}

}  // namespace kiln
