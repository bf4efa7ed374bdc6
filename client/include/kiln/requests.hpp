#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <utility>
#include <variant>
#include <vector>

#include "kiln/artifact.hpp"
#include "kiln/headers.hpp"

#if __cplusplus >= 202002L
#include <span>
#endif

namespace kiln {

struct CompileRequest {
  std::string source{};
  /// The source's name: logs name it, and `#include "x.h"` looks beside it.
  /// The file is not read.
  std::string path = "kernel.cu";
  Headers headers{};
  std::vector<std::string> names{};    ///< Name expressions, such as "scale<float>".
  std::vector<std::string> options{};  ///< NVRTC's, in any spelling. `-I` means this machine.
  std::optional<Kind> emit{};          ///< Unset: what the options imply, or a cubin.
  std::string toolkit{};               ///< Such as "13.2". Empty: the best fit.
  /// OLD=NEW renames of the directories that `-G` and `-lineinfo` record.
  std::vector<std::string> prefix_map{};
  bool stand_ins = true;      ///< Supply `<cstdint>`, `<type_traits>` and the like.
  bool dependencies = false;  ///< Fill in `Artifact::dependencies`.
};

/// A handle, or bytes that are recognised by their content. Bytes are copied.
struct LinkInput {
  LinkInput(const Handle& handle) : content{handle} {}
  LinkInput(const Artifact& artifact) : content{artifact.handle} {}
  LinkInput(std::string bytes) : content{std::move(bytes)} {}
#if __cplusplus >= 202002L
  LinkInput(std::span<const std::byte> bytes)
      : content{std::string{reinterpret_cast<const char*>(bytes.data()), bytes.size()}} {}
  LinkInput(std::span<const unsigned char> bytes) : LinkInput{std::as_bytes(bytes)} {}
#endif

  static Result<LinkInput> file(const std::string& path);

  std::variant<Handle, std::string> content;
  std::string label{};  ///< How errors name this input.
};

struct LinkRequest {
  std::vector<LinkInput> inputs{};
  std::vector<std::string> options{};  ///< nvJitLink's.
  std::optional<Kind> emit{};          ///< Unset: LTO-IR for `-r` with LTO, else a cubin.
  std::string toolkit{};
  /// If set, all other kernels are dropped. Symbols, or name expressions of the inputs.
  std::optional<std::vector<std::string>> keep_kernels{};
  /// If set, other globals that no device code uses are dropped.
  std::optional<std::vector<std::string>> keep_globals{};
};

}  // namespace kiln
