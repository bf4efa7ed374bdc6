#include "client/dropin/launch/program_libraries.hpp"

#include <fcntl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <fstream>

#include "core/base/files.hpp"
#include "core/base/text.hpp"
#include "core/base/try.hpp"
#include "core/source/paths.hpp"
#include "core/system/search_path.hpp"
#include "core/system/spawn.hpp"

namespace kiln::dropin {
namespace {

namespace fs = std::filesystem;

/// What the command prints. Empty if it cannot be run.
std::string output_of(std::vector<std::string> command) {
  command[0] = find_on_path(command[0]);
  std::array<int, 2> ends{};
  if (::pipe2(ends.data(), O_CLOEXEC) != 0) return {};
  const Descriptor output{ends[0]};
  const auto pid =
      spawn_process({.arguments = command,
                     .redirections = {{STDOUT_FILENO, ends[1]}, {STDIN_FILENO}, {STDERR_FILENO}}});
  ::close(ends[1]);
  if (!pid) return {};
  const auto text = read_all(output.get(), command[0], limits::mib);
  if (!text) ::kill(*pid, SIGKILL);
  TEMP_FAILURE_RETRY(::waitpid(*pid, nullptr, 0));
  return text ? *text : "";
}

std::string first_line_of(const std::string& file) {
  std::array<char, 256> start{};
  std::error_code unreadable;
  if (fs::is_regular_file(file, unreadable)) {
    std::ifstream{file}.getline(start.data(), start.size());
  }
  return start.data();
}

bool is_python(std::string_view program) {
  return base_name(program).starts_with("python");
}

/// The Python that `file` would run: the file itself, the one in its `#!` line, or else python3.
std::string python_of(const std::string& file) {
  if (is_python(file)) return file;
  const std::string line = first_line_of(file);
  if (!line.starts_with("#!")) return "python3";
  const auto words = split(std::string_view{line}.substr(2), ' ');
  const auto python = std::ranges::find_if(words, is_python);
  return python == words.end() ? "python3" : std::string{trim(*python)};
}

/// Finds one program's libraries. Runs `ldd` and Python once at most, and only if they are needed.
class Search {
 public:
  explicit Search(const std::string& program) : file_{find_on_path(program)} {
    if (!is_python(file_) && first_line_of(file_).starts_with("\177ELF")) {
      linked_ = output_of({"ldd", "--", file_});
    }
  }

  /// The library that the program is linked against, directly or not.
  std::optional<FoundLibrary> linked(const LibraryKind& kind) const {
    constexpr std::string_view arrow = " => ";
    for (std::string_view line : split(linked_, '\n')) {
      line = trim(line.substr(0, line.rfind(" (")));
      const std::size_t end = line.find(arrow);
      if (!line.starts_with(kind.stem) || end == std::string_view::npos) continue;
      if (const fs::path file = line.substr(end + arrow.size()); is_real_library(file)) {
        return FoundLibrary{kind, std::string{line.substr(0, end)}, file};
      }
    }
    return std::nullopt;
  }

  std::optional<FoundLibrary> installed(const LibraryKind& kind) {
    for (const fs::path& directory : directories(kind)) {
      for (const char* major : majors) {
        const std::string soname = fmt::format("{}{}", kind.stem, major);
        if (is_real_library(directory / soname)) return {{kind, soname, directory / soname}};
      }
    }
    return std::nullopt;
  }

 private:
  Directories directories(const LibraryKind& kind) {
    if (!python_path_) {
      python_path_ = output_of(
          {python_of(file_), "-c", "import sys; print(sys.prefix, *sys.path, sep='\\n')"});
    }
    Directories all;
    const auto add = [&](const Directories& more) {
      all.insert(all.end(), more.begin(), more.end());
    };
    const auto python = split(*python_path_, '\n');
    for (const std::string_view directory : python) add(wheel_directories(kind, directory));
    // A conda environment's libraries. Those in /usr come later, through the loader's cache.
    if (!python.empty() && python.front() != "/usr") add({fs::path{python.front()} / "lib"});
    const std::string library_path = environment_variable("LD_LIBRARY_PATH");
    for (const std::string_view directory : split(library_path, ':')) add({directory});
    add(cached_directories(kind.stem));
    add(toolkit_directories());
    return all;
  }

  std::string file_;
  std::string linked_;  // As ldd lists them.
  std::optional<std::string> python_path_;
};

Result<FoundLibrary> named_by_variable(const LibraryKind& kind, const std::string& file) {
  for (const char* major : majors) {
    const std::string soname = fmt::format("{}{}", kind.stem, major);
    if (base_name(file).starts_with(soname) && is_real_library(file)) {
      return FoundLibrary{kind, soname, file};
    }
  }
  return Error{ErrorCode::bad_request,
               fmt::format("{} is {}, which is not NVIDIA's {}{} or {}{}", kind.variable,
                           quote(file), kind.stem, majors[1], kind.stem, majors[0])};
}

}  // namespace

Result<std::vector<FoundLibrary>> find_program_libraries(const std::string& program) {
  if (!program.empty() && find_on_path(program).empty()) {
    return Error{ErrorCode::bad_request, fmt::format("there is no program {}", quote(program))};
  }
  Search search{program};
  std::vector<FoundLibrary> libraries;
  for (const LibraryKind& kind : {nvrtc, nvjitlink}) {
    std::optional<FoundLibrary> found;
    if (const std::string named = environment_variable(kind.variable); !named.empty()) {
      found = KILN_TRY(named_by_variable(kind, named));
    } else {
      found = search.linked(kind);
      if (!found) found = search.installed(kind);
    }
    if (!found) continue;
    found->file = fs::absolute(found->file);
    libraries.push_back(*std::move(found));
  }
  return libraries;
}

}  // namespace kiln::dropin
