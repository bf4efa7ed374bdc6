#pragma once

#include <unistd.h>

#include <functional>
#include <string>
#include <string_view>

#include "client/dropin/common/dropin_files.hpp"
#include "core/base/files.hpp"
#include "core/base/text.hpp"

namespace kiln::dropin {

/// NVIDIA's library that the program would have had without Kiln.
class RealLibrary {
 public:
  /// Gives the library's own function of that name, or null.
  using LookUp = std::function<void*(const char* name)>;

  /// The library that the calling code would have used. The default argument is right only in an
  /// exported function. A hook knows its library (hooks/attach.cpp), and a drop-in under NVIDIA's
  /// soname searches for it (soname/search.cpp). The result lasts as long as the process.
  static const RealLibrary& of_caller(const void* address = __builtin_return_address(0));

  RealLibrary(const LibraryKind& kind, std::string path, std::string build_id, LookUp look_up)
      : kind_{&kind},
        path_{std::move(path)},
        build_id_{std::move(build_id)},
        look_up_{std::move(look_up)} {}

  /// Calls the function of that name, whose parameters have exactly the types of `arguments`.
  /// Gives `absent` if the library is too old to have it.
  template <class Status, class... Arguments>
  Status call(const char* name, Status absent, Arguments... arguments) const {
    void* function = look_up_(name);
    // An early nvJitLink has only this name.
    if (!function) function = look_up_(fmt::format("__{}_12_0", name).c_str());
    return function ? reinterpret_cast<Status (*)(Arguments...)>(function)(arguments...) : absent;
  }

  const LibraryKind& kind() const { return *kind_; }
  const std::string& path() const { return path_; }
  const std::string& build_id() const { return build_id_; }
  /// 0.0 if there is no library.
  Version version() const { return library_version(*kind_, look_up_); }

 private:
  const LibraryKind* kind_;
  std::string path_;
  std::string build_id_;
  LookUp look_up_;
};

/// Defines one of NVIDIA's undocumented functions, which their own libraries call. Their parameters
/// are unknown, so it passes on sixteen words; the callee ignores those that it does not have.
// NOLINTBEGIN(bugprone-macro-parentheses)
#define KILN_PASS_ON(name)                                                                       \
  void* name(void* a, void* b, void* c, void* d, void* e, void* f, void* g, void* h, void* i,    \
             void* j, void* k, void* l, void* m, void* n, void* o, void* p) {                    \
    return RealLibrary::of_caller().call<void*>(#name, nullptr, a, b, c, d, e, f, g, h, i, j, k, \
                                                l, m, n, o, p);                                  \
  }
// NOLINTEND(bugprone-macro-parentheses)

/// Prints one line on stderr, after "kiln: ".
inline void warn(std::string_view text) {
  write_all(STDERR_FILENO, fmt::format("kiln: {}\n", printable(text)));
}

}  // namespace kiln::dropin
