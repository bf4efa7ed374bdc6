#include "service/daemon/flags.hpp"

#include <CLI/CLI.hpp>
#include <map>

#include "core/base/text.hpp"
#include "core/base/version.hpp"
#include "kiln/error.hpp"
#include "service/daemon/config_file.hpp"

namespace kiln {
namespace {

using Values = std::vector<std::string>;
using ConfigFile = std::map<std::string, ConfigSetting>;

std::string variable_of(std::string name) {
  for (char& c : name) c = c == '-' ? '_' : static_cast<char>(std::toupper(c));
  return "KILND_" + name;
}

Values from_environment(const std::string& name, Flag::Count count) {
  const char* text = std::getenv(variable_of(name).c_str());
  if (!text || !*text) return {};
  if (count == Flag::Count::one) return {text};
  Values values;
  for (const std::string_view value : split(text, ',')) values.emplace_back(trim(value));
  return values;
}

/// The file's settings, by flag name. A repeated name gets all its values, and its first line.
ConfigFile read_config(const std::string& path, const std::vector<Flag>& flags) {
  ConfigFile config;
  for (const ConfigSetting& setting : read_config_file(path)) {
    std::string name = setting.name;
    std::ranges::replace(name, '_', '-');
    if (std::ranges::find(flags, name, &Flag::name) == flags.end()) {
      reject(fmt::format("{}, line {}: unknown setting {}; see kilnd --help", quote(path),
                         setting.line, quote(setting.name)));
    }
    const auto [first, is_new] = config.emplace(name, setting);
    if (!is_new) std::ranges::copy(setting.values, std::back_inserter(first->second.values));
  }
  return config;
}

void set_all(const Flag& flag, const Values& values, const std::string& origin) {
  if (flag.count == Flag::Count::one && values.size() > 1) reject(origin + ": it takes one value");
  try {
    for (const std::string& value : values) flag.set(value);
  } catch (const Failure& failure) {
    reject(fmt::format("{}: {}", origin, failure.error().message));
  }
}

}  // namespace

void reject(std::string message) {
  throw Failure{{ErrorCode::bad_request, std::move(message)}};
}

std::optional<std::string> read_flags(const std::vector<Flag>& flags,
                                      std::span<const char* const> arguments) {
  CLI::App app{"Compiles, links and caches CUDA kernels as a service.", "kilnd"};
  app.set_version_flag("--version", fmt::format("kilnd {}", kiln_version()));
  app.footer(
      "Each flag is also a variable, such as KILND_CACHE_SIZE=20G, and a line of the configuration "
      "file, such as cache-size = \"20G\". Once ready, kilnd prints its addresses.");
  for (const Flag& flag : flags) {
    const std::string name = "--" + flag.name;
    auto* option = flag.value_name.empty() ? app.add_flag(name) : app.add_option(name);
    option->description(flag.help)->option_text(flag.value_name)->take_all();
  }
  std::string config_path = join(from_environment("config", Flag::Count::one), "");
  app.add_option("--config", config_path, "A TOML file of settings.")->option_text("FILE");

  try {
    app.parse(static_cast<int>(arguments.size()), arguments.data());
    ConfigFile config = config_path.empty() ? ConfigFile{} : read_config(config_path, flags);
    for (const Flag& flag : flags) {
      if (const Values& given = app["--" + flag.name]->results(); !given.empty()) {
        set_all(flag, given, "--" + flag.name);
      } else if (const Values set = from_environment(flag.name, flag.count); !set.empty()) {
        set_all(flag, set, variable_of(flag.name));
      } else {
        const ConfigSetting& setting = config[flag.name];
        set_all(flag, setting.values,
                fmt::format("{} in {}, line {}", flag.name, quote(config_path), setting.line));
      }
    }
    return config_path;
  } catch (const CLI::Success& request) {
    app.exit(request);
    return std::nullopt;
  } catch (const CLI::ExtrasError&) {
    reject(quote(join(app.remaining(), " ")) + " is not expected; see kilnd --help");
  } catch (const CLI::Error& error) {
    reject(printable(error.what()) + "; see kilnd --help");
  }
}

}  // namespace kiln
