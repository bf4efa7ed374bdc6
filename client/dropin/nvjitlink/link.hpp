#pragma once

#include <optional>
#include <set>
#include <string>
#include <vector>

#include "client/dropin/nvjitlink/exports.hpp"
#include "client/dropin/shim/remote.hpp"
#include "core/options/link_options.hpp"

namespace kiln::dropin {

template <class... Arguments>
nvJitLinkResult real_nvjitlink(const RealLibrary& library, const char* name,
                               Arguments... arguments) {
  return library.call(name, NVJITLINK_ERROR_INTERNAL, arguments...);
}

/// The drop-in's state for an `nvJitLinkHandle`. It holds the inputs back from the real library
/// while the service would give the same result, and hands them over once it would not.
class Link {
 public:
  /// `library` has made the handle. `options` are the program's.
  Link(const RealLibrary& library, nvJitLinkHandle real, std::vector<std::string> options)
      : library_{library}, real_{real}, options_{std::move(options)} {}

  const RealLibrary& library() const { return library_; }

  // Each is false if the call is left to the real library, after a `hand_over`.
  bool hold(nvJitLinkInputType type, std::string_view bytes, const char* name) noexcept;
  bool hold_file(nvJitLinkInputType type, const char* path) noexcept;
  bool complete() noexcept;

  /// What the service linked, if it is of that kind. PTX ends in a NUL.
  const std::string* output(Kind kind) const;
  bool is_served() const { return state_ == State::served; }

  /// Makes the calls that were held back, and gives the first failure. All later calls go straight
  /// to the real link.
  nvJitLinkResult hand_over();

 private:
  enum class State : std::uint8_t { holding, served, handed_over };
  struct Input {
    nvJitLinkInputType type;
    std::string bytes;
    std::optional<std::string> name;
    Record record;
  };

  /// Runs a step while the inputs are held back, and warns if it fails.
  bool attempt(const std::function<Result<void>()>& step) noexcept;
  Result<void> take(Input input);
  Result<void> link();
  Result<LinkOptions> planned_options(std::span<const Input> inputs) const;
  Result<protocol::Answer> ask(std::span<const Input> inputs) const;

  const RealLibrary& library_;
  nvJitLinkHandle real_;
  std::vector<std::string> options_;
  std::vector<Input> inputs_;      // Kept after a hand-over, since 12.1 keeps pointers into them.
  std::set<std::string> defined_;  // The global symbols of the cubin and PTX inputs.
  State state_ = State::holding;
  std::optional<protocol::Answer> answer_;  // For all of `inputs_`.
  Remote::Clock::duration waited_{};
};

}  // namespace kiln::dropin
