#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "client/dropin/common/places.hpp"
#include "core/shared_library.hpp"

namespace kiln::dropin {

/// The name under which this drop-in stands in, such as "libnvrtc.so.13".
std::string_view own_soname();

/// NVIDIA's library that the program would have had without the drop-in.
class RealLibrary {
 public:
  /// For the code that has called an exported function, which the default argument stands for only
  /// there. One program can have several: the loader binds a module to the drop-in even if it
  /// brings a copy under another name. The result lasts as long as the process.
  static const RealLibrary& of_caller(const void* address = __builtin_return_address(0));
  /// Opens the first that can be opened, and says so on stderr if there is none.
  explicit RealLibrary(const std::vector<std::filesystem::path>& files);

  /// Calls the function of that name, whose parameters have exactly the types of `arguments`.
  /// Gives `absent` if the library is too old to have it.
  template <class Status, class... Arguments>
  Status call(const char* name, Status absent, Arguments... arguments) const {
    Status (*function)(Arguments...) = nullptr;
    return find(name, function) ? function(arguments...) : absent;
  }

  static std::string_view title();
  const std::string& path() const { return path_; }
  const std::string& build_id() const { return build_id_; }

 private:
  template <class Function>
  bool find(const char* name, Function*& function) const {
    return library_ &&
           (library_->find(name, function) || library_->find(oldest_name(name).c_str(), function));
  }
  /// The only one that an early nvJitLink has.
  static std::string oldest_name(std::string_view name);

  std::optional<SharedLibrary> library_;
  std::string path_;
  std::string build_id_;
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

/// One line on stderr, behind Kiln's name.
void tell(std::string_view text);

}  // namespace kiln::dropin
