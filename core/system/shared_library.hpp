#pragma once

#include <string>

#include "kiln/result.hpp"

namespace kiln {

class LoadedImage;

/// A library opened at run time. It is never closed: NVIDIA's libraries leave threads and exit
/// handlers behind, so copies of this and the functions found in it stay valid for good.
class SharedLibrary {
 public:
  static Result<SharedLibrary> open(const std::string& path_or_soname);

  /// Sets `function` to the symbol, or to null. True if the library has it.
  template <class Function>
  bool find(const char* name, Function*& function) const {
    function = reinterpret_cast<Function*>(address_of(name));
    return function != nullptr;
  }

  /// Null if the library lacks the symbol.
  void* address_of(const char* name) const;

  /// The file that was loaded.
  std::string path() const;
  /// The GNU build id in hex, read from memory. Empty if the library has none.
  std::string build_id() const;

 private:
  explicit SharedLibrary(void* handle) : handle_{handle} {}

  void* handle_;
};

/// The build id of a library that other code has loaded.
std::string build_id_of(const LoadedImage& image);

/// That of a library which is not loaded. Empty if it has none, or cannot be read.
std::string build_id_of_file(const std::string& path);

/// What a fingerprint knows a library by: its build id, which saves hashing 100 MB, or without one
/// the digest of its file.
Result<std::string> library_identity(const std::string& build_id, const std::string& path);

}  // namespace kiln
