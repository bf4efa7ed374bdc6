#include "core/options/compile_options.hpp"

#include <array>
#include <set>

#include "core/base/text.hpp"
#include "core/base/try.hpp"
#include "core/options/option_grammar.hpp"

namespace kiln {
namespace {

using enum OptionSpec::Value;
using enum OptionSpec::Use;

// From the "Supported Compile Options" of nvrtc.h, 12.9 to 13.5.
constexpr auto specs = std::to_array<OptionSpec>({
    {"gpu-architecture", "arch", text, arch},
    {"define-macro", "D", text, macro},
    {"undefine-macro", "U", text, macro},
    {"include-path", "I", text, include},
    {"pre-include", "include", text, pre_include},

    {"device-c", "dc", none, flag, "rdc", "--relocatable-device-code=true"},
    {"device-w", "dw", none, flag, "rdc", "--relocatable-device-code=false"},
    {"relocatable-device-code", "rdc", text, flag, "rdc"},
    {"extensible-whole-program", "ewp", none, flag, "rdc"},
    {"dlink-time-opt", "dlto", none, flag, "rdc"},

    {"device-debug", "G", none, flag, "debug"},
    {"generate-line-info", "lineinfo", none, flag, "debug"},
    {"dopt", "dopt", text, flag, "debug"},
    {"Ofast-compile", "Ofc", text, flag, "debug"},

    {"ptxas-options", "Xptxas", text, flag, "ptxas"},
    {"maxrregcount", "maxrregcount", text, flag, "ptxas"},

    {"use_fast_math", "use_fast_math", none, flag, "math"},
    {"ftz", "ftz", text, flag, "math"},
    {"prec-sqrt", "prec-sqrt", text, flag, "math"},
    {"prec-div", "prec-div", text, flag, "math"},
    {"fmad", "fmad", text, flag, "math"},
    {"ffinite-math-only", "ffinite-math-only", none, flag, "math"},
    {"fno-signed-zeros", "fno-signed-zeros", none, flag, "math"},

    {"disable-warnings", "w", none, flag, "diagnostics"},
    {"Wreorder", "Wreorder", none, flag, "diagnostics"},
    {"Wconversion", "Wconversion", none, flag, "diagnostics"},
    {"warning-as-error", "Werror", text, flag, "diagnostics"},
    {"display-error-number", "err-no", none, flag, "diagnostics"},
    {"no-display-error-number", "no-err-no", none, flag, "diagnostics"},
    {"diag-error", "diag-error", text, flag, "diagnostics"},
    {"diag-suppress", "diag-suppress", text, flag, "diagnostics"},
    {"diag-warn", "diag-warn", text, flag, "diagnostics"},

    {"enable-tile", "enable-tile", none, flag, "tile"},
    {"tile-only", "tile-only", none, flag, "tile"},
    {"simt-only", "simt-only", none, flag, "tile"},
    {"default-tile", "default-tile", none, flag, "tile"},
    {"tile-preview", "tile-preview", text, flag, "tile"},
    {"diagnose-implicit-tile-var", "diagnose-implicit-tile-var"},

    {"std", "std", text},
    {"brief-diagnostics", "brief-diag", text},
    {"builtin-initializer-list", "builtin-initializer-list", text},
    {"builtin-move-forward", "builtin-move-forward", text},
    {"device-as-default-execution-space", "default-device"},
    {"device-float128", "device-float128"},
    {"device-int128", "device-int128"},
    {"device-stack-protector", "device-stack-protector", text},
    {"extra-device-vectorization", "extra-device-vectorization"},
    {"fdevice-syntax-only", "fdevice-syntax-only"},
    {"fmax-errors", "fmax-errors", text},
    {"frandom-seed", "frandom-seed", text},
    {"gen-opt-lto", "gen-opt-lto"},
    {"jump-table-density", "jtd", text},
    {"minimal", "minimal"},
    {"modify-stack-limit", "modify-stack-limit", text},
    {"no-source-include", "no-source-include"},
    {"optimization-info", "opt-info", text},
    {"optix-ir", "optix-ir"},
    {"restrict", "restrict"},
    {"split-compile", "split-compile", text},
    {"utf-8", "utf-8"},

    {"no-cache", "no-cache", none, drop},
    {"pch", "pch", none, drop},
    {"create-pch", "create-pch", text, drop},
    {"use-pch", "use-pch", text, drop},
    {"pch-dir", "pch-dir", text, drop},
    {"pch-verbose", "pch-verbose", text, drop},
    {"pch-messages", "pch-messages", text, drop},
    {"instantiate-templates-in-pch", "instantiate-templates-in-pch", text, drop},
    // A compile always finds the toolkit's headers, or else NVRTC's bundled ones.
    {"use-bundled-headers", "use-bundled-headers", text, drop},

    {"time", "time", text},
    {"fdevice-time-trace", "fdevice-time-trace", text, refuse},
});

constexpr OptionGrammar grammar{.specs = specs,
                                .separators = "= ",
                                .too_many_message = "more options than the limit of {}",
                                .nul_message = "the option {} holds a NUL"};

/// NVRTC wants two dashes before a name, and one before an alias.
bool has_nvrtc_name(std::string_view word, const OptionSpec& spec) {
  const std::string_view name = word.substr(0, word.find('='));
  const std::string alias = fmt::format("-{}", spec.alias);
  return name == fmt::format("--{}", spec.name) || name == alias ||
         (spec.may_run_on() && name.starts_with(alias));
}

bool nvrtc_takes_two_words(const OptionSpec& spec) {
  return (spec.use != flag && spec.use != drop) || spec.group == "ptxas";
}

std::string spell(const GivenOption& option) {
  if (option.value) return fmt::format("--{}={}", option.spec->name, *option.value);
  if (option.spec->means.empty()) return fmt::format("--{}", option.spec->name);
  return std::string{option.spec->means};
}

Result<void> add_known(const GivenOption& option, CompileOptions& options, FlagsByGroup& flags) {
  const OptionSpec& spec = *option.spec;
  std::string_view value = option.value.value_or("");
  const auto bad = [&](std::string_view problem) {
    return Error{ErrorCode::bad_option,
                 fmt::format("the option {} {}", quote(option.word), problem)};
  };
  if (spec.needs_value() && value.empty() && spec.use != drop) return bad("needs a value");
  if (spec.name == "time" && value != "-") {
    return bad("writes files, which a compile in Kiln cannot do; --time=- writes to the log");
  }
  switch (spec.use) {
    case arch:
      if (value == "native") break;  // The same as naming no architecture.
      return add_architecture(options.architectures, value);
    case macro:
      value.remove_prefix(std::min(value.size(), value.find_first_not_of(' ')));
      if (value.empty() || value.starts_with('=')) return bad("needs a macro's name");
      options.macros.push_back(fmt::format("-{}{}", spec.alias, value));
      break;
    case include:
      options.include_directories.emplace_back(value);
      break;
    case pre_include:
      options.pre_includes.emplace_back(value);
      break;
    case flag:
      flags.emplace(spec.group.empty() ? spec.name : spec.group, spell(option));
      break;
    case drop:
      options.dropped.push_back(spell(option));
      break;
    case refuse:
      return bad("writes files, which a compile in Kiln cannot do");
  }
  return {};
}

}  // namespace

bool CompileOptions::has(std::string_view name) const {
  return std::ranges::any_of(
      flags, [&](std::string_view word) { return word.substr(0, word.find('=')) == name; });
}

bool names_architecture(std::span<const std::string> words) {
  while (!words.empty()) {
    const GivenOption option = grammar.take(words);
    if (option.spec && option.spec->use == arch && option.value != "native") return true;
  }
  return false;
}

bool is_spelled_for_nvrtc(std::span<const std::string> words) {
  unsigned architectures = 0;
  std::set<std::string_view> synonyms;  // NVRTC tells -dc from -rdc=true, and Kiln does not.
  std::set<std::string_view> dropped;
  while (!words.empty()) {
    const auto [word, spec, value, is_two_words] = grammar.take(words);
    if (word.empty() || (spec && !has_nvrtc_name(word, *spec))) return false;
    if (!spec) continue;
    if (spec->name == "use-bundled-headers") return false;  // NVRTC would write them to disk.
    if (spec->use == drop && !dropped.insert(spec->name).second) return false;
    if (spec->group == "rdc" && spec->name != "dlink-time-opt") synonyms.insert(spec->name);
    if (spec->value == none) {
      if (value) return false;
      continue;
    }
    if (is_two_words && !nvrtc_takes_two_words(*spec)) return false;
    if (value.value_or("").empty() || trim(*value) != *value) return false;
    if (spec->use == arch && (++architectures > 1 || !is_nvidia_spelling(*value))) return false;
  }
  return synonyms.size() <= 1;
}

bool compile_option_takes_next(std::string_view word) {
  return grammar.read(word).lacks_value();
}

Result<CompileOptions> parse_compile_options(std::span<const std::string> words) {
  KILN_TRY(grammar.check(words));
  CompileOptions options;
  FlagsByGroup flags;
  while (!words.empty()) {
    const GivenOption option = grammar.take(words);
    if (option.spec) {
      KILN_TRY(add_known(option, options, flags));
    } else if (!option.word.empty()) {
      flags.emplace(unknown_group, option.word);
    }
  }
  options.flags = flatten(std::move(flags));
  return options;
}

std::vector<std::string> to_words(const CompileOptions& options) {
  std::vector<std::string> words;
  words.reserve(options.architectures.size() + options.macros.size() + options.flags.size());
  for (const Architecture architecture : options.architectures) {
    words.push_back("--gpu-architecture=" + to_string(architecture));
  }
  words.insert(words.end(), options.macros.begin(), options.macros.end());
  for (const auto& path : options.include_directories) words.push_back("--include-path=" + path);
  for (const auto& path : options.pre_includes) words.push_back("--pre-include=" + path);
  words.insert(words.end(), options.flags.begin(), options.flags.end());
  return words;
}

}  // namespace kiln
