#pragma once

#include <deque>
#include <string>
#include <string_view>
#include <vector>

#include "core/binary/fatbin.hpp"

namespace kiln {

/// What nvJitLink takes in one call: a cubin, PTX, LTO-IR or a fatbin.
struct Piece {
  std::string name;
  Kind kind = Kind::cubin;
  std::string_view bytes;
  std::vector<CodeForm> forms;
  bool maybe_finished = false;  ///< A fatbin that nothing shows to be relocatable.
};

/// A link's inputs, taken apart. Given a whole object, nvJitLink would read only its first fatbin,
/// and it could not say which member of a library is at fault.
class Pieces {
 public:
  /// The bytes must outlive this.
  Result<void> add(const std::string& name, Kind kind, std::string_view bytes);

  const std::vector<Piece>& all() const { return pieces_; }
  /// Lines for the log.
  const std::string& remarks() const { return remarks_; }

 private:
  Result<void> add_module(const std::string& name, std::string_view bytes);
  void add_object(const std::string& name, const HostObject& object);

  std::vector<Piece> pieces_;
  std::deque<std::string> unpacked_;
  std::string remarks_;
};

}  // namespace kiln
