#include "core/options/compile_options.hpp"

#include <array>
#include <set>

#include "core/base/limits.hpp"
#include "core/base/text.hpp"

namespace kiln {
namespace {

enum class Value : std::uint8_t { none, required };
enum class Use : std::uint8_t { flag, arch, define, undefine, include, pre_include, drop, refuse };

struct Spec {
  std::string_view name;
  std::string_view short_name;
  Value value = Value::none;
  Use use = Use::flag;
  std::string_view group{};  ///< Options of one group can override one another.
  std::string_view means{};  ///< Set for a plain synonym.
};

using enum Value;
using enum Use;

// From the "Supported Compile Options" of nvrtc.h, 12.9 to 13.5.
constexpr auto specs = std::to_array<Spec>({
    {"gpu-architecture", "arch", required, arch},
    {"define-macro", "D", required, define},
    {"undefine-macro", "U", required, undefine},
    {"include-path", "I", required, include},
    {"pre-include", "include", required, pre_include},

    {"device-c", "dc", none, flag, "rdc", "--relocatable-device-code=true"},
    {"device-w", "dw", none, flag, "rdc", "--relocatable-device-code=false"},
    {"relocatable-device-code", "rdc", required, flag, "rdc"},
    {"extensible-whole-program", "ewp", none, flag, "rdc"},
    {"dlink-time-opt", "dlto", none, flag, "rdc"},

    {"device-debug", "G", none, flag, "debug"},
    {"generate-line-info", "lineinfo", none, flag, "debug"},
    {"dopt", "dopt", required, flag, "debug"},
    {"Ofast-compile", "Ofc", required, flag, "debug"},

    {"ptxas-options", "Xptxas", required, flag, "ptxas"},
    {"maxrregcount", "maxrregcount", required, flag, "ptxas"},

    {"use_fast_math", "use_fast_math", none, flag, "math"},
    {"ftz", "ftz", required, flag, "math"},
    {"prec-sqrt", "prec-sqrt", required, flag, "math"},
    {"prec-div", "prec-div", required, flag, "math"},
    {"fmad", "fmad", required, flag, "math"},
    {"ffinite-math-only", "ffinite-math-only", none, flag, "math"},
    {"fno-signed-zeros", "fno-signed-zeros", none, flag, "math"},

    {"disable-warnings", "w", none, flag, "diagnostics"},
    {"Wreorder", "Wreorder", none, flag, "diagnostics"},
    {"Wconversion", "Wconversion", none, flag, "diagnostics"},
    {"warning-as-error", "Werror", required, flag, "diagnostics"},
    {"display-error-number", "err-no", none, flag, "diagnostics"},
    {"no-display-error-number", "no-err-no", none, flag, "diagnostics"},
    {"diag-error", "diag-error", required, flag, "diagnostics"},
    {"diag-suppress", "diag-suppress", required, flag, "diagnostics"},
    {"diag-warn", "diag-warn", required, flag, "diagnostics"},

    {"enable-tile", "enable-tile", none, flag, "tile"},
    {"tile-only", "tile-only", none, flag, "tile"},
    {"simt-only", "simt-only", none, flag, "tile"},
    {"default-tile", "default-tile", none, flag, "tile"},
    {"tile-preview", "tile-preview", required, flag, "tile"},
    {"diagnose-implicit-tile-var", "diagnose-implicit-tile-var"},

    {"std", "std", required},
    {"brief-diagnostics", "brief-diag", required},
    {"builtin-initializer-list", "builtin-initializer-list", required},
    {"builtin-move-forward", "builtin-move-forward", required},
    {"device-as-default-execution-space", "default-device"},
    {"device-float128", "device-float128"},
    {"device-int128", "device-int128"},
    {"device-stack-protector", "device-stack-protector", required},
    {"extra-device-vectorization", "extra-device-vectorization"},
    {"fdevice-syntax-only", "fdevice-syntax-only"},
    {"fmax-errors", "fmax-errors", required},
    {"frandom-seed", "frandom-seed", required},
    {"gen-opt-lto", "gen-opt-lto"},
    {"jump-table-density", "jtd", required},
    {"minimal", "minimal"},
    {"modify-stack-limit", "modify-stack-limit", required},
    {"no-source-include", "no-source-include"},
    {"optimization-info", "opt-info", required},
    {"optix-ir", "optix-ir"},
    {"restrict", "restrict"},
    {"split-compile", "split-compile", required},
    {"utf-8", "utf-8"},

    {"no-cache", "no-cache", none, drop},
    {"pch", "pch", none, drop},
    {"create-pch", "create-pch", required, drop},
    {"use-pch", "use-pch", required, drop},
    {"pch-dir", "pch-dir", required, drop},
    {"pch-verbose", "pch-verbose", required, drop},
    {"pch-messages", "pch-messages", required, drop},
    {"instantiate-templates-in-pch", "instantiate-templates-in-pch", required, drop},
    // A compile finds its toolkit's headers anyway, and the bundled ones where those are missing.
    {"use-bundled-headers", "use-bundled-headers", required, drop},

    {"time", "time", required, flag},
    {"fdevice-time-trace", "fdevice-time-trace", required, refuse},
});

struct Option {
  const Spec* spec = nullptr;  ///< Null if it is unknown.
  std::optional<std::string_view> value;
};

Option recognise(std::string_view word) {
  if (!word.starts_with('-')) return {};
  const std::string_view text = word.substr(word.starts_with("--") ? 2 : 1);
  const auto after = [&](std::size_t name_length) -> std::optional<std::string_view> {
    std::string_view rest = text.substr(name_length);
    if (rest.empty()) return std::nullopt;
    if (rest.starts_with('=')) return rest.substr(1);
    rest.remove_prefix(std::min(rest.size(), rest.find_first_not_of(' ')));
    return rest;
  };

  const std::string_view name = text.substr(0, text.find_first_of("= "));
  for (const Spec& spec : specs) {
    if (name == spec.name || name == spec.short_name) return {&spec, after(name.size())};
  }
  // -D, -U and -I may run into their values.
  for (const Spec& spec : specs) {
    if (spec.value == required && spec.short_name.size() == 1 &&
        word.substr(1).starts_with(spec.short_name)) {
      return {&spec, after(1)};
    }
  }
  return {};
}

bool has_nvrtc_name(std::string_view word, const Spec& spec) {
  const std::string_view name = word.substr(0, word.find('='));
  const std::string short_name = fmt::format("-{}", spec.short_name);
  const bool may_run_on = spec.value == required && spec.short_name.size() == 1;
  return name == fmt::format("--{}", spec.name) || name == short_name ||
         (may_run_on && name.starts_with(short_name));
}

bool nvrtc_takes_two_words(const Spec& spec) {
  return (spec.use != flag && spec.use != drop) || spec.group == "ptxas";
}

bool is_nvrtc_architecture(std::string_view value) {
  const auto architecture = parse_architecture(value);
  return architecture && to_string(*architecture) == value;
}

Error bad_option(std::string_view word, std::string_view problem) {
  return {ErrorCode::bad_option, fmt::format("the option {} {}", quote(word), problem)};
}

class Parser {
 public:
  Result<void> take(std::string_view word, const Option& option) {
    const auto& [spec, value] = option;
    if (!spec) {
      unknown_.emplace_back(word);
      return {};
    }
    if (spec->value == required && value.value_or("").empty() && spec->use != drop) {
      return bad_option(word, "needs a value");
    }
    if (spec->name == "time" && value != "-") {
      return bad_option(word,
                        "writes files, which a compile in Kiln cannot do; "
                        "--time=- writes to the log");
    }
    switch (spec->use) {
      case arch:
        return take_architecture(*value);
      case define:
      case undefine:
        return take_macro(word, spec->short_name, *value);
      case include:
        options_.include_directories.emplace_back(*value);
        break;
      case pre_include:
        options_.pre_includes.emplace_back(*value);
        break;
      case flag:
        flags_.emplace_back(spec->group.empty() ? spec->name : spec->group, spell(option));
        break;
      case drop:
        options_.dropped.push_back(spell(option));
        break;
      case refuse:
        return bad_option(word, "writes files, which a compile in Kiln cannot do");
    }
    return {};
  }

  CompileOptions finish() {
    std::ranges::stable_sort(flags_, {}, &Grouped::first);
    for (auto& [group, text] : flags_) options_.flags.push_back(std::move(text));
    options_.flags.insert(options_.flags.end(), unknown_.begin(), unknown_.end());
    return std::move(options_);
  }

 private:
  using Grouped = std::pair<std::string_view, std::string>;

  static std::string spell(const Option& option) {
    if (option.value) return fmt::format("--{}={}", option.spec->name, *option.value);
    if (option.spec->means.empty()) return fmt::format("--{}", option.spec->name);
    return std::string{option.spec->means};
  }

  Result<void> take_macro(std::string_view word, std::string_view letter, std::string_view value) {
    value.remove_prefix(std::min(value.size(), value.find_first_not_of(' ')));
    if (value.empty() || value.starts_with('=')) return bad_option(word, "needs a macro's name");
    options_.macros.push_back(fmt::format("-{}{}", letter, value));
    return {};
  }

  Result<void> take_architecture(std::string_view value) {
    if (value == "native") return {};  // Which is what no architecture means.
    const auto architecture = parse_architecture(value);
    if (!architecture) return architecture.error();
    if (!contains(options_.architectures, *architecture)) {
      options_.architectures.push_back(*architecture);
    }
    return {};
  }

  CompileOptions options_;
  std::vector<Grouped> flags_;
  std::vector<std::string> unknown_;
};

}  // namespace

bool CompileOptions::has(std::string_view name) const {
  return std::ranges::any_of(
      flags, [&](std::string_view text) { return text.substr(0, text.find('=')) == name; });
}

bool names_architecture(std::span<const std::string> words) {
  for (auto word = words.begin(); word != words.end(); ++word) {
    auto [spec, value] = recognise(trim(*word));
    if (!spec || spec->value == none) continue;
    if (!value && word + 1 != words.end()) value = trim(*++word);
    if (spec->use == arch && value != "native") return true;
  }
  return false;
}

bool is_spelled_for_nvrtc(std::span<const std::string> words) {
  unsigned architectures = 0;
  std::set<std::string_view> synonyms;  // NVRTC tells apart what the parser spells alike.
  std::set<std::string_view> dropped;
  for (auto next = words.begin(); next != words.end();) {
    const std::string_view word = trim(*next++);
    auto [spec, value] = recognise(word);
    if (word.empty() || (spec && !has_nvrtc_name(word, *spec))) return false;
    if (!spec) continue;
    if (spec->name == "use-bundled-headers") return false;  // NVRTC would also write them out.
    if (spec->use == drop && !dropped.insert(spec->name).second) return false;
    if (spec->group == "rdc" && spec->name != "dlink-time-opt") synonyms.insert(spec->name);
    if (spec->value == none) {
      if (value) return false;
      continue;
    }
    if (!value && nvrtc_takes_two_words(*spec) && next != words.end()) value = trim(*next++);
    if (value.value_or("").empty() || trim(*value) != *value) return false;
    if (spec->use == arch && (++architectures > 1 || !is_nvrtc_architecture(*value))) return false;
  }
  return synonyms.size() <= 1;
}

bool compile_option_takes_next(std::string_view word) {
  const auto [spec, value] = recognise(trim(word));
  return spec && spec->value == required && !value;
}

Result<CompileOptions> parse_compile_options(std::span<const std::string> words) {
  if (words.size() > limits::options) {
    return Error{ErrorCode::too_large,
                 fmt::format("more options than the limit of {}", limits::options)};
  }
  for (const std::string& word : words) {
    if (contains(word, '\0')) return bad_option(word, "holds a NUL");
  }

  Parser parser;
  for (auto next = words.begin(); next != words.end();) {
    const std::string_view word = trim(*next++);  // As NVRTC does with each word.
    if (word.empty()) continue;
    Option option = recognise(word);
    if (compile_option_takes_next(word) && next != words.end()) option.value = trim(*next++);
    if (auto taken = parser.take(word, option); !taken) return taken.error();
  }
  return parser.finish();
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
