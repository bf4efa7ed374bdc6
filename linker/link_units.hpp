#pragma once

#include <deque>
#include <string>
#include <string_view>
#include <vector>

#include "core/binary/fatbin.hpp"

namespace kiln {

/// One unit of device code, as nvJitLink takes it in one call: a cubin, PTX, LTO-IR or a fatbin.
struct LinkUnit {
  std::string name;
  Kind kind = Kind::cubin;
  std::string_view bytes;
  std::vector<CodeForm> forms;
  bool maybe_finished = false;  ///< A bare fatbin, which need not be relocatable.
};

/// A link's inputs, split into units. Given a whole object, nvJitLink would read only its first
/// fatbin, and it could not say which member of a library is at fault.
class LinkUnits {
 public:
  /// The bytes must outlive this.
  Result<void> add(const std::string& name, Kind kind, std::string_view bytes);

  const std::vector<LinkUnit>& all() const { return units_; }
  /// Lines for the log.
  const std::string& remarks() const { return remarks_; }

 private:
  Result<void> add_module(const std::string& name, std::string_view bytes);
  void add_object(const std::string& name, const HostObject& object);

  std::vector<LinkUnit> units_;
  std::deque<std::string> unpacked_;
  std::string remarks_;
};

}  // namespace kiln
