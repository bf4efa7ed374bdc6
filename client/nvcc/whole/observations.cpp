#include "client/nvcc/whole/observations.hpp"

#include <filesystem>

#include "client/dropin/common/dropin_files.hpp"
#include "client/nvcc/step.hpp"
#include "client/nvcc/unsupported.hpp"
#include "client/nvcc/whole/facts.hpp"
#include "client/nvcc/whole/path_search.hpp"
#include "core/base/text.hpp"
#include "core/base/try.hpp"
#include "core/source/paths.hpp"

namespace kiln::nvcc {
namespace {

using trace::Event;
using namespace std::chrono_literals;

/// Other facts cover what these change, or they only change how messages look.
constexpr std::array variables_left_out{"PATH", "LD_LIBRARY_PATH", "PWD",
                                        "TERM", "COLUMNS",         "COLORTERM"};

Stamp stamp_of(const trace::Finding& finding) {
  return finding.error == 0 ? Stamp::from(finding.status) : Stamp::from_error(finding.error);
}

/// An entry's time is from the coarse clock, as a file's are. Some file systems count in seconds.
bool is_too_new(const trace::Entry& entry) {
  const auto since_1970 = [](const timespec& time) {
    return time.tv_sec * 1s + time.tv_nsec * 1ns;
  };
  const timespec& changed = entry.finding.status.st_ctim;
  return since_1970(changed) + (changed.tv_nsec == 0 ? 2s : 0s) >= since_1970(entry.time);
}

/// Programs differ in whether they keep doubled slashes.
std::string with_single_slashes(std::string_view path) {
  std::string single;
  std::ranges::unique_copy(path, std::back_inserter(single),
                           [](char a, char b) { return a == '/' && b == '/'; });
  return single;
}

class Observer {
 public:
  Observer(std::span<const TracedCall> calls, std::vector<ProgramKind> kinds,
           std::string_view nvcc_name)
      : kinds_{std::move(kinds)}, searches_(kinds_.size()) {
    for (const auto& [entry, first, second] : calls) {
      if (entry.event == Event::start) program_names_.insert(base_name(second));
    }
    if (contains(nvcc_name, '/')) program_names_.erase("nvcc");
  }

  Result<void> take(const TracedCall& call) {
    const ProgramKind kind = kinds_[call.entry.process];
    const std::string text{call.first};
    if (kind == ProgramKind::kiln && call.entry.event != Event::output) return {};
    switch (call.entry.event) {
      case Event::start:
      case Event::library:
      case Event::read:
      case Event::probe:
        return take_lookup(call, kind);
      case Event::write:
        return take_write(with_single_slashes(text));
      case Event::output:
        seen_.outputs[text] = stamp_of(call.entry.finding);
        break;
      case Event::real_path:
        if (!is_special_path(text)) seen_.real_paths[with_single_slashes(text)] = call.second;
        break;
      case Event::argument:
        if (is_host(kind)) take_host_options(text);
        break;
      case Event::search_path:
        searches_[call.entry.process] = PathSearch{text};
        if (!searches_[call.entry.process].ends_with_callers()) seen_.variables.insert("PATH");
        break;
      case Event::variable:
        if (text == "PWD") checks_shell_directory_.insert(call.entry.process);
        if (!text.starts_with("KILN_") && !contains(variables_left_out, text) &&
            !contains(harmless_variables, text)) {
          seen_.variables.insert(text);
        }
        break;
      case Event::listing:  // nvcc and ptxas list the temporary files that they are to remove.
        if (kind == ProgramKind::nvidia) break;
        return unsupported(fmt::format("it lists the directory {}", quote(text)));
      case Event::clock:
        if (!is_host(kind)) break;
        return unsupported("it uses the clock, as __DATE__, __TIME__ and __TIMESTAMP__ do");
      case Event::unusual:
        return unsupported(fmt::format("it calls {} for {}", text, quote(call.second)));
      case Event::file_time:
        seen_.timed_files.insert(text);
        break;
      case Event::working_directory:
        seen_.uses_working_directory = true;
        break;
      case Event::local_step:
        seen_.has_local_step = true;
        break;
      case Event::run:
      case Event::none:
        break;
    }
    return {};
  }

  Observations finish() {
    const auto was_written = [&](const auto& each) { return seen_.written.contains(each.first); };
    std::erase_if(seen_.paths, was_written);
    std::erase_if(seen_.real_paths, was_written);
    return std::move(seen_);
  }

 private:
  /// GCC's driver hands all its options down in one text, each in quotes.
  void take_host_options(std::string_view options) {
    for (const std::string_view option : split(options, '\'')) {
      // Debug information and GCC's own LTO hold the working directory.
      seen_.uses_working_directory |=
          option.starts_with("-g") || option.starts_with("--g") || option.starts_with("-flto");
      const std::size_t equals = option.find('=');
      if (equals != std::string_view::npos && option.substr(0, equals).ends_with("-prefix-map")) {
        seen_.mapped_prefixes.emplace(option.substr(equals + 1, option.rfind('=') - equals - 1));
      }
    }
  }

  Result<void> take_write(const std::string& path) {
    if (is_special_path(path)) return check_special(path);
    const auto earlier = seen_.paths.find(path);
    if (seen_.written.insert(path).second && earlier != seen_.paths.end() &&
        earlier->second.was_opened) {
      return unsupported(fmt::format("it reads {}, and then writes it", quote(path)));
    }
    return {};
  }

  Result<void> take_lookup(const TracedCall& call, ProgramKind kind) {
    const trace::Entry& entry = call.entry;
    const std::string path = with_single_slashes(call.first);
    const Stamp stamp = stamp_of(entry.finding);
    // NVIDIA's tools ask about their own file and the machine's memory.
    if (is_special_path(path)) {
      return kind == ProgramKind::nvidia ? Result<void>{} : check_special(path);
    }
    // A program that reads PWD next checks that it names the working directory.
    if (checks_shell_directory_.erase(entry.process) && stamp == working_directory_) return {};
    if (seen_.written.contains(path) || is_of_no_account(path, stamp, kind)) return {};
    if (entry.event == Event::library) seen_.libraries.emplace(base_name(path));

    const bool is_searched = entry.event == Event::probe &&
                             program_names_.contains(base_name(path)) &&
                             searches_[entry.process].follow(path);
    if (is_searched) seen_.searched_programs.emplace(base_name(path));
    Observations::Path& known = seen_.paths.try_emplace(path, stamp).first->second;
    if (known.stamp != stamp) return changed_meanwhile(path);
    known.counts |= !is_searched || stamp.type == Stamp::Type::file;
    if (entry.event == Event::read && stamp.type == Stamp::Type::file) {
      known.was_opened = true;
      known.was_too_new |= is_too_new(entry);
    }
    return {};
  }

  /// Kiln's own files, names that differ in each run, and a program's checks of where it is.
  bool is_of_no_account(const std::string& path, const Stamp& stamp, ProgramKind kind) const {
    if (stamp.type == Stamp::Type::directory) {
      return kind == ProgramKind::shell ||
             (kind != ProgramKind::compiler && contains(own_directories_, path));
    }
    if (stamp.type == Stamp::Type::nothing) return base_name(path).starts_with(neutral::temporary);
    return stamp.inode == own_file_ || dropin::is_dropin(path);
  }

  Result<void> check_special(const std::string& path) const {
    constexpr std::array harmless{"/dev/null", "/dev/tty", "/dev/urandom"};
    if (contains(harmless, path) || path.starts_with(own_files_)) return {};
    return unsupported(fmt::format("it uses {}, which is no plain file", quote(path)));
  }

  const std::vector<ProgramKind> kinds_;
  std::vector<PathSearch> searches_;
  std::set<std::string_view> program_names_;
  const Inode own_file_ = Stamp::of("/proc/self/exe").inode;
  const std::string own_files_ = fmt::format("/proc/{}/fd/", ::getpid());
  const std::array<std::string, 3> own_directories_{std::filesystem::current_path(),
                                                    shell_directory(), temporary_directory()};
  const Stamp working_directory_ = Stamp::of(".");
  std::set<std::uint32_t> checks_shell_directory_;  // Processes.
  Observations seen_;
};

}  // namespace

Result<Observations> observe(std::span<const TracedCall> calls, std::string_view nvcc_name) {
  auto kinds = KILN_TRY(check_programs(calls));
  Observer observer{calls, std::move(kinds), nvcc_name};
  for (const TracedCall& call : calls) KILN_TRY(observer.take(call));
  return observer.finish();
}

bool is_special_path(std::string_view path) {
  return path.starts_with("/proc/") || path.starts_with("/sys/") ||
         (path.starts_with("/dev/") && !path.starts_with("/dev/shm"));
}

Error changed_meanwhile(std::string_view path) {
  return unsupported(quote(path) + " changed during the compile");
}

}  // namespace kiln::nvcc
